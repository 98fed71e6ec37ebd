def _turnproof_check_style(name: str) -> None:
    """Fails when pycodestyle objects to the source of the named function."""
    import contextlib
    import inspect
    import io

    import pycodestyle  # type: ignore[import-not-found]

    lines, _ = inspect.getsourcelines(globals()[name])
    with contextlib.redirect_stdout(io.StringIO()) as said:
        faults = pycodestyle.Checker(name, lines=lines).check_all()
    assert faults == 0, f"{name} breaks PEP 8: {said.getvalue()}"
