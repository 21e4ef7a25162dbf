from tests.support.project import class_model, class_project, class_shop, shop  # noqa: F401 - fixtures
