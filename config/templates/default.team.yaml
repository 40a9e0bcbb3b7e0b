# Members work in this order, unless a route says otherwise.
members: [lead, locator, fixer, verifier, delivery, approval, merge, archivist]

# After a member, the first route whose facts all match is taken.
routes:
  lead:
    - {when: {kind: [check, rollback]}, to: verifier}
  verifier:
    - {when: {outcome: [sent_back]}, to: fixer}
  delivery:
    - {when: {outcome: [sent_back]}, to: fixer}
    - {when: {outcome: [changed]}, to: verifier}
  approval:
    - {when: {outcome: [sent_back]}, to: fixer}
    - {when: {outcome: [changed]}, to: verifier}
  merge:
    - {when: {outcome: [sent_back]}, to: fixer}
    - {when: {outcome: [changed]}, to: verifier}

# The most turns that one member gets before the run blocks. A person's `revise` starts the count again.
turns: 10
