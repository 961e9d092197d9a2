"""Other people's case files, through the runtime."""

import os
from pathlib import Path

import pytest
from models_test import run_cases

CASES = Path(os.environ.get("OPWRIGHT_EXTERNAL_DATA", "")) / "cases"
if not CASES.is_dir():
    pytest.skip("OPWRIGHT_EXTERNAL_DATA has no cases", allow_module_level=True)


def test_every_case():
    run_cases(CASES.glob("*.json"))
