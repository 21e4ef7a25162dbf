# Compiled by generalagent from: {"description": "fdd0837096bf22e2", "functions": {"stock_levels": "34670b6b8f8e74fa"}, "code": "78c06b8e49078d6d", "fixes": []}
def run(below: int = 10) -> list[str]:
    """The fruits that are running out."""
    return sorted(fruit for fruit, crates in stock_levels().items() if crates < below)
