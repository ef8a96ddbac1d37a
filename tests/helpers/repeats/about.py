from synthsieve.checks.about import About, Bar, Plot


def plots(figures):
    size = figures["longest"]
    yield Plot("The longest text", "In bytes.", [Bar("longest", size, f"{size} bytes", top=size)])


ABOUT = About(
    purpose="Texts that were written before",
    meanings={"repeat": "a text that an earlier record has", "longest": "the longest text of all"},
    note=lambda figures: f"no text is over {figures['longest']} bytes",
    plots=plots,
    finds_leaks=True,
    spellings=("repetitions",),
)
