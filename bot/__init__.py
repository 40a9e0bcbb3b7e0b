"""How people and programs reach Patchroom."""
