"""Start primer with PYTHONPATH=examples PRIMER_TOOLSETS=text_tools.text"""

from toolsets.functions import FunctionToolset

text = FunctionToolset("text")


@text.tool(safe_to_repeat=True)
def count_words(passage: str, shortest: int = 1) -> int:
    """Count the words in a passage that have at least `shortest` letters."""
    return sum(len(word) >= shortest for word in passage.split())
