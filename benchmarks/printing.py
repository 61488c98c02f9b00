"""Every benchmark prints its figures as Markdown tables."""


def header(title, *names):
    print(f"\n## {title}\n" if title else "")
    print(f"| {' | '.join(names)} |\n|{'---|' * len(names)}")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def table(title, names, rows):
    header(title, *names)
    for cells in rows:
        row(*cells)
