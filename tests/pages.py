"""Runs the examples on a page of the documentation."""

import doctest
import re

FENCED = re.compile(r"^ *```(?P<language>\w*)\n(?P<code>.*?)^ *```$", re.MULTILINE | re.DOTALL)
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run_examples(page):
    """The blocks of a page share their variables, as they would for a reader who types along.
    Returns the page's whole scripts, which are left to the caller."""
    text = page.read_text(encoding="utf-8")
    runner = doctest.DocTestRunner(verbose=False, optionflags=LOOSELY)
    variables, failures, scripts = {"__name__": "__main__"}, [], []
    for block in FENCED.finditer(text):
        line = text.count("\n", 0, block.start("code"))
        if block["language"] in ("python", "py"):
            scripts.append(block["code"])
        if block["language"] == "pycon":
            test = doctest.DocTestParser().get_doctest(
                block["code"], variables, page.name, str(page), line
            )
            assert test.examples, f"{page.name}, line {line}: the block has no >>> prompt"
            runner.run(test, out=failures.append, clear_globs=False)
            variables = test.globs
    assert not failures, "".join(failures)
    return scripts
