# Patchroom's settings. Every key is optional, and ${NAME} reads the environment.
# Restart `patchroom up` after a change. `patchroom doctor` checks it all.

# The model that writes fixes, with its key in the provider's usual variable. Without one,
# teams still mend a red gate, locate faults and prove people's branches.
# model: provider:name
# model_base_url: http://127.0.0.1:11434/v1

# On the embedded homeserver an owner's account is made for you. For your own, run `patchroom init`, or:
# owners: ["@you:example.org"]
# matrix:
#   homeserver: https://matrix.example.org
#   shared_secret: ${SYNAPSE_SECRET}

# github:
#   token: ${GITHUB_TOKEN}
