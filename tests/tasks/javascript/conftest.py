from tests.support.javascript import class_library, library  # noqa: F401 - fixtures
