"""What a person writes: settings, team settings and blueprints."""
