# A team for documentation. A request there names its page, so the work skips the locator.
name: {{TEAM_NAME}}
repo: {{REPO}}

# The command that must pass, such as a link check. Empty: it is detected from the build files.
gate: {{GATE}}

members:
  - lead
  - locator
  - fixer
  - verifier
  - delivery
  - approval
  - merge
  - archivist

# After a member, the first route that fits is taken.
routes:
  lead:
    # A red gate is still traced to the commit that broke it.
    - when: {kind: repair}
      to: locator
    - to: fixer

# Any setting that !settings lists. !set writes here.
policy:
  candidates: 1
