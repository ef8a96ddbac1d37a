import pytest

from synthsieve import SieveError, UsageError
from synthsieve.checks import DEFAULT_CHECKS
from synthsieve.checks.policy import load_policy


def test_a_file_sets_options_and_arguments_win(tmp_path):
    text = '[verbatim]\r\nthreshold = 0.9\r\nallow = "licences"\r\n[diversity]\r\nbatch_field = "a"\r\n'
    (tmp_path / "policy.toml").write_text(text, encoding="utf-8-sig")
    policy = load_policy(tmp_path / "policy.toml", None, {"diversity": {"batch_field": "b", "max_self_bleu": None}})
    assert policy.checks == DEFAULT_CHECKS
    assert (policy.options("verbatim").threshold, policy.options("verbatim").allow) == (0.9, (tmp_path / "licences",))
    assert (policy.options("diversity").batch_field, policy.options("diversity").max_self_bleu) == ("b", 0.7)


def test_checks_runs_exactly_those_named():
    assert load_policy({"paraphrase": {}}, "diversity, verbatim", {}).checks == ("verbatim", "diversity")
    for names, message in (("verbatum", "did you mean verbatim"), ("", "names no check")):
        with pytest.raises(UsageError, match=message):
            load_policy(None, names, {})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[verbatim]\ntreshold = 0.9", "has no key treshold; did you mean threshold"),
        ("[diversty]", "did you mean diversity"),
        ("threshold = 0.9", "not a check's section"),
        ('[verbatim]\nthreshold = "0.9"', "threshold must be a number"),
        ("[verbatim]\nthreshold = 85", "under 1"),
        ("[verbatim]\nthreshold = nan", "under 1"),
        ("[verbatim]\nmin_match = true", "whole number"),
        ("[verbatim\n", "line 1"),
    ],
)
def test_a_wrong_policy_names_the_cause(tmp_path, text, message):
    (tmp_path / "policy.toml").write_text(text)
    with pytest.raises(SieveError, match=rf"policy\.toml: .*{message}"):
        load_policy(tmp_path / "policy.toml", "diversity", {})
