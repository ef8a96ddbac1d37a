"""What a run asks of a person, and how the answers are kept for later runs.

holds.py        every reason why a record is not accepted, and the question that each belongs to
identities.py   what a question is known by in another run
kept.py         the files in which `filter` keeps decisions, and finding those that cover a run's questions
"""
