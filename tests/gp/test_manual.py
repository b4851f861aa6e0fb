import re
from pathlib import Path


def test_the_manuals_examples_hold():
    manual = Path(__file__).parents[2] / "docs" / "gp.md"
    examples = re.findall(r"```python\n(.*?)```", manual.read_text(), re.DOTALL)
    assert len(examples) > 5
    exec("\n".join(examples), {"__name__": __name__})
