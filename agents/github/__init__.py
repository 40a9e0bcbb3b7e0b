"""What a team does about what happens on GitHub. `agents.forge.github` does the talking."""
