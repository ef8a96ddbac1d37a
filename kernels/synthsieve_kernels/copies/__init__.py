"""Finding copies of reference text in the strings of records.

Both sides come normalised (`normalise.py`, one folder up). Each stage then passes less on to a costlier one.

1. Seeds. `skeleton.py` drops spaces and separating marks, and `seeds.py` hashes short substrings of what is left.
   Only seeds are taken from this skeleton: the later stages, and the score, see the separators.
2. Candidates. `votes.py` looks the seeds up in the reference's table (`table.py`). Two hits close together that
   point at the same place in the reference make a candidate. So does one very rare hit in a short reference text.
3. Regions. `extend.py` follows each candidate both ways (`traces.py`, `paths.py`) and drops it if too little agrees,
   or if a cheap bound (`ratio/bound.py`) rules a copy out. What is left is a region: a range of a string and a range
   of a reference text, its *source*.
4. Matches. `verify.py` reads both ranges as code points (`landmarks.py`). `spans.py` aligns them as difflib does
   (`ratio/blocks.py`) and picks the spans that meet the rule (`rule.py`). `allowed.py` takes public text out.
   Up to here positions count normalised bytes. A match's count code points of the stored strings.
5. Findings. `agreement.py` weighs each match in bits, and `ranks.py` orders the sources of each passage.

Stages 1 to 3 only filter: they can miss a copy, but every match has met the exact rule, or is marked UNVERIFIED
because it reached the work limit. The rows that the stages hand on are defined in `columns.py`. `seams.py` says which
strings are worth joining, for a copy that is split between them.

When an index is built, `layout.py` makes the table from the reference's anchors (`anchors.py`), leaving out repeats
(`repeats.py`) and lengthening common seeds (`ladder.py`). `sharing.py` gives each word its weight (`weights.py`) by how
many reference texts share it. Both sort through `spill.py`.
"""
