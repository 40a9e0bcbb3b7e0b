from hypothesis import settings

pytest_plugins = ["tests.support.synapse", "tests.support.patchroom", "tests.support.temporal"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
