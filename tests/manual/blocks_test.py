"""Every block of code in the manual works, and prints what its page shows."""

import dataclasses

import pytest
from exceptions import EXCEPTIONS, Except
from pages import PAGES, ROOT, blocks_of
from reader import Reader

BLOCKS = [block for page in PAGES for block in blocks_of(page)]


@pytest.fixture(scope="module")
def reader_of(tmp_path_factory):
    """A page's blocks run in order, in one folder."""
    current = {}

    def of(page):
        if page not in current:
            close()
            current[page] = Reader(tmp_path_factory.mktemp("page"))
        return current[page]

    def close():
        if current:
            current.popitem()[1].close()

    yield of
    close()


@pytest.mark.parametrize("block", BLOCKS, ids=str)
def test_block(reader_of, block):
    listed = EXCEPTIONS.get(block.page, {})
    exception = next((listed[words] for words in listed if words in block.text), Except())
    if exception.skip:
        pytest.skip(f"{block}: {exception.skip}")
    for long, short in exception.shorter.items():
        assert long in block.text
        block = dataclasses.replace(block, text=block.text.replace(long, short))
    reader_of(block.page).follow(block)


def test_each_exception_is_for_one_block():
    for page, listed in EXCEPTIONS.items():
        for words in listed:
            assert sum(words in block.text for block in blocks_of(page)) == 1, (page, words)


def test_the_tutorial_ends_in_the_example():
    saved = {block.file: block.text for block in blocks_of("docs/tutorial.md")}
    for name, example in [
        ("snake.yaml", "spec.yaml"),
        ("reference.py", "reference.py"),
        ("snake/src/snake.portable.cpp", "src/snake.portable.cpp"),
    ]:
        assert saved[name] == (ROOT / "examples/snake" / example).read_text()


@pytest.mark.parametrize(
    "text",
    [
        "```sh\nfalse\ntrue\n```",
        "```sh\necho 1\n```\n\n```text\n2\n```",
        "```console\n$ echo 1; echo 2\n1\n```",
        "```console\n$ false\n```",
        "```python\nprint(1)\n```\n\n```text\n2\n```",
        "```yaml\nname: [\n```",
        "```cpp\nint main() {}\n```",
        "```\ntrue\n```",
    ],
)
def test_a_wrong_block_is_noticed(reader_of, text):
    (block,) = blocks_of("wrong.md", text)
    with pytest.raises(AssertionError):
        reader_of(block.page).follow(block)
