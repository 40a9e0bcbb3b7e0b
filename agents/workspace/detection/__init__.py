"""Works out set-up and gate from a repository's files, without running any of them."""
