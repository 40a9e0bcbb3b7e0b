# A team whose changes pass a security reviewer when they touch something sensitive.
name: {{TEAM_NAME}}
repo: {{REPO}}

# The command that must pass. Empty: it is detected from the build files.
gate: {{GATE}}

members:
  - lead
  - locator
  - fixer
  - verifier
  - name: security
    read_only: true
    instructions: |
      Look for a way in which this change lets someone do what they should not: injection, a missing or
      weakened check of rights, a secret in the code or a log, unsafe parsing, a path that leaves its
      folder, weak cryptography, or a new dependency that nobody needs.
      Send it back only for a fault that you can point to, with its path, its line and the remedy.
  - delivery
  - approval
  - merge
  - archivist

# After a member, the first route that fits is taken.
routes:
  verifier:
    - when:
        paths: ["*auth*", "*login*", "*session*", "*crypt*", "*secret*", "*permission*", .github/]
      to: security
    - when: {verdict: suspect}
      to: security
    # With no model to judge this, the work takes the route, and a person does the review.
    - when: {judge: "The change affects how untrusted input, credentials or rights are handled."}
      to: security
    - to: delivery

# Any setting that !settings lists. !set writes here.
policy:
