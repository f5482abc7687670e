import re

from conftest import ROOT


def test_the_manuals_examples_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    names = {}
    exec("\n".join(blocks), names)
    assert names["result"].ok and names["report"].ok


def test_the_librarys_example_is_the_one_that_is_built():
    assert (ROOT / "examples/library/saxpy.cu").read_text() in (ROOT / "docs/library.md").read_text()
