"""Patterns for the parts of Python text that hold no code. `tokenize` refuses syntax newer than the running Python."""

COMMENT = r"#[^\r\n]*"
STRING = "|".join(
    [
        *(rf"{quote * 3}(?:\\[\s\S]|[^\\])*?{quote * 3}" for quote in "\"'"),
        *(rf"{quote}(?:\\\r\n|\\[\s\S]|[^\\\r\n{quote}])*{quote}" for quote in "\"'"),
    ]
)
MAGIC = "__magic__  # "
"""What we put before a line of a notebook that is not Python."""
