import json

import pytest

from synthsieve.corpus import open_corpus
from synthsieve.corpus.generated import generated_parts
from synthsieve_kernels.texts import slices, unpack

DIGEST = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
ASKED, SAID = "what did the cat do all day", "it sat on the mat until it was fed"


def turns(*pairs):
    return {"messages": [{"role": role, "content": content} for role, content in pairs]}


# A record, its generated part, what is scored if that is a label, and whether it is a table row.
CASES = [
    ({"instruction": ASKED, "input": "", "output": SAID.upper()}, SAID, "", False),
    (turns(("system", "be brief"), ("user", ASKED), ("assistant", SAID)), SAID, "", False),
    (turns(("assistant", SAID), ("user", ASKED), ("assistant", " then\nslept ")), f"{SAID} then slept", "", False),
    ({"conversations": [{"from": "human", "value": ASKED}, {"from": "gpt", "value": SAID}]}, SAID, "", False),
    ({"prompt": ASKED, "chosen": SAID, "rejected": "no idea"}, f"{SAID} no idea", "", False),
    ({"prompt": ASKED, "text": SAID, "note": f"{SAID} {SAID}"}, SAID, "", False),
    ({"title": "a cat", "story": SAID, "id": f"{SAID} {SAID}"}, SAID, "", False),
    ({"story": "the cat sat down", "checksum": DIGEST}, "the cat sat down", "", False),
    ({"story": "病人昨夜发热三十九度伴有干咳", "source": "ward notes"}, "病人昨夜发热三十九度伴有干咳", "", False),
    ({"question": ASKED}, ASKED, "", False),
    ({"prompt": ASKED, "output": " \n"}, ASKED, "", False),
    ({"text": "Yes"}, "yes", "", False),
    ({"id": "r1", "generator_model_id": "a model", "checksum": DIGEST, "size": 3}, "", "", False),
    ({"input": SAID, "instruction": "classify this text", "output": "not spam"}, "not spam", SAID, False),
    (turns(("system", ASKED), ("user", SAID), ("assistant", "Positive.")), "positive.", SAID, False),
    ({"text": SAID, "answer": "非常负面"}, "非常负面", SAID, False),
    ({"question": ASKED, "source": "made by the second pipeline"}, "made by the second pipeline", ASKED, False),
    ({"prompt": ASKED, "output": "I cannot help."}, "i cannot help.", "", False),
    ({"prompt": ASKED, "output": "The answer is B."}, "the answer is b.", ASKED, False),
    ({"prompt": ASKED, "output": "This review is very negative."}, "this review is very negative.", ASKED, False),
    ({"prompt": ASKED, "output": "The answer is that I cannot help."}, "the answer is that i cannot help.", "", False),
    ({"prompt": ASKED, "output": '{"label": "not spam", "p": 0.9}'}, '{"label": "not spam", "p": 0.9}', ASKED, False),
    ({"prompt": ASKED, "output": f'{{"story": "{SAID}"}}'}, f'{{"story": "{SAID}"}}', "", False),
    ({"age": 39, "job": "Adm-clerical", "sex": "Male"}, "adm-clerical", "", True),
    ({"job": "clerk", "response": "yes"}, "yes", "clerk", True),
    ({"a": "no bank account here", "b": "a used car", "c": "own house"}, "no bank account here", "", True),
]


@pytest.mark.parametrize("together", [False, True])
def test_the_generated_part_of_each_shape(tmp_path, together):
    for number, cases in enumerate([CASES] if together else [[case] for case in CASES]):
        path = tmp_path / f"{number}.jsonl"
        path.write_text("".join(json.dumps(record) + "\n" for record, *_ in cases))
        corpus = open_corpus(path)
        texts, inputs, tabular = generated_parts(next(corpus.read(corpus.units[0], 1 << 20)))
        found = zip(unpack(slices(*texts)), unpack(slices(*inputs)), tabular.tolist(), strict=True)
        assert list(found) == [case[1:] for case in cases]
