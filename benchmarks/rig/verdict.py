"""One line for each bar."""


def verdict(what: str, figure: object, bar: str, met: bool) -> bool:
    print(f"{'ok  ' if met else 'MISS'} {what}: {figure} (bar: {bar})", flush=True)
    return met
