# The stock team. Change this file and upload it with !edit, or save it in the home's blueprints/ folder.
name: {{TEAM_NAME}}
repo: {{REPO}}

# The command that must pass. Empty: it is detected from the build files.
gate: {{GATE}}

# Members work in this order. Work that is sent back goes to the fixer, and whatever changes after its
# verdict goes to the verifier again.
members:
  - lead
  - locator
  - fixer
  - verifier
  - delivery
  - approval
  - merge
  - archivist

# The most turns that one member gets before the run blocks. A person's `revise` starts the count again.
turns: 10

# Any setting that !settings lists. !set writes here.
policy:
