import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_reference_is_in_step_with_the_rules():
    script = runpy.run_path(str(ROOT / "scripts" / "generate_rule_docs.py"))
    written = script["TARGET"].read_text(encoding="utf-8")
    assert written == script["reference"](), "run `python scripts/generate_rule_docs.py`"
