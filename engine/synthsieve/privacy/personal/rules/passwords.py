"""Where passwords and PINs stand: after a label, in a URL, in a header and on a command line."""

from collections.abc import Callable

from synthsieve.privacy.personal import placeholders, validate
from synthsieve.privacy.personal.banks import before, equals
from synthsieve.privacy.personal.rule import CELL, Candidates, Labelled, Rule, Verdict, labelled_rule, phrases
from synthsieve.privacy.personal.rules import password_values as values
from synthsieve.privacy.personal.spans import Form
from synthsieve_kernels.personal.labels import ANYTHING, DIGIT_AFTER
from synthsieve_kernels.personal.stretches import MAILBOX

_NAME_ENDS = r"[\x22'`*\]\\]{0,3}"  # closes a quoted key, or bold type
_IS = r"(?: (?:for|of|to) [^\n:=]+?)? (?:is|was|is now|(?:(?:was|has been|is) )?(?:(?:re)?set|changed) to)"
_ASSIGNED = rf"(?:{_NAME_ENDS}(?:: ?str(?:ing)?)? *(?:=>|:=|==?|[:|]|- |[是为為]:?)|{_IS}:?)(?:\*\* )? *"
_CHARACTER = r"[!#-&(-;=?-\[\]-_a-~]"  # printable ASCII but for quotes, the backslash and angle brackets
_NEXT_SETTING = r"[;&] ?[A-Za-z][A-Za-z_ ]+="
_BARE_ENDS = rf"{_NEXT_SETTING}|[.,;]?(?:[ \n\x22'`\\<>]|[^\x00-\x7f]|$)"
_QUOTES = (r"\x22", "'")


def _quoted(lead: str) -> tuple[Form, ...]:
    """Return the forms of a value in each sort of quotes. A backslash before one is that of JSON within a string."""
    return tuple(Form(rf"(?:{lead})\\*{mark}", rf"[^\n{mark}]+?", rf"\\*{mark}") for mark in (*_QUOTES, "`"))


def _bare(lead: str) -> Form:
    return Form(lead, f"{_CHARACTER}+?", _BARE_ENDS)


def _password(judge: Callable[[Candidates], Verdict], labels: str, *forms: Form, needs: int = ANYTHING) -> Rule:
    return labelled_rule("password", judge, Labelled(phrases(labels), forms, needs))


_AFTER_A_LABEL = (
    Form(CELL, r"[^\n]+", "$"),
    Form(">", r"[^<\n]+", "</"),
    *_quoted(rf"{_ASSIGNED}[bru@]?|\x22 value="),
    _bare(_ASSIGNED),
)
_LABELS = (
    "password, passwd, db password, pg password, user password, admin password, root password, new password, "
    "old password, pass phrase, pass code, pwd, -password, passwort, kennwort, mot de passe, "
    "contraseña, senha, пароль, 密码, 密碼, 口令, パスワード, 비밀번호"
)
# A key of letters and digits alone needs no rule here. These may hold any character.
_SECRETS = "secret, secret key, secret token, api key, api token, auth token, access token, access key, 密钥, 秘钥"
_LABELLED = (
    _password(values.labelled, _LABELS, *_AFTER_A_LABEL),
    _password(values.mixed, "pass, pw", *_AFTER_A_LABEL, needs=DIGIT_AFTER),  # also a verb and a variable
    _password(values.mixed, "password", _bare(" "), needs=DIGIT_AFTER),  # as in `.netrc`, and in speech
    _password(values.mixed, "密码, 密碼", Form(" ?", f"[A-Za-z0-9]{_CHARACTER}+?", _BARE_ENDS)),
    labelled_rule("api_key", values.secret, Labelled(phrases(_SECRETS), _AFTER_A_LABEL)),
)

_USER = r"[A-Za-z0-9_.@+$\\{}-]+"
_QUOTED_LOGIN = tuple(Form(rf"[ =]*{mark}{_USER}:", rf"[^\n{mark}]+", mark) for mark in _QUOTES)
_TAKES_A_GROUP = before(r"\b(?:docker|podman|chown|rsync)\b[^\n]*")
_MYSQL_OPTION = r"[^\n|;]*? -p"


def _after_user(found: Candidates) -> Verdict:
    verdict = values.literal(found)
    return verdict._replace(cued=~found[_TAKES_A_GROUP] & verdict.cued)


def _basic(found: Candidates) -> Verdict:
    return Verdict(found.ask(~found[values.WORDS], validate.is_basic_login) > 0)


_IN_COMMANDS_AND_CALLS = (
    _password(_after_user, "-u, -user, -proxy user", *_QUOTED_LOGIN, _bare(rf"[ =]+{_USER}:")),
    _password(values.literal, "-password, -pass, sshpass -p, requirepass", *_quoted(" *"), _bare(" +")),
    _password(values.literal, "mysql, mysqldump, mysqladmin, mariadb", *_quoted(_MYSQL_OPTION), _bare(_MYSQL_OPTION)),
    _password(values.literal, "password, identified by", *_quoted(" ")),
    _password(values.literal, "set password", *_quoted(r"\(")),
    _password(values.literal, "auth, login, credential", *_quoted(r"(?: ?= ?)?\([\x22'][^\n\x22']+[\x22'], *")),
    _password(_basic, "basic", Form(" ", "[A-Za-z0-9+/]{8,}={0,2}")),
)

_URL_LOGIN = Form(
    r"://[A-Za-z0-9_.%+$@{}-]*:|\b(?:jdbc:oracle:[a-z]+:|sqlplus )[A-Za-z0-9_]+/",
    r"[!#-&(-;=?A-\[\]-_a-~]*(?:@[!#-&(-+.0-9=A-\[\]-_a-~-]*)*",  # its own `@` should be escaped, but often is not
    r"@[A-Za-z0-9\[$/{<]",
)
_GO_LOGIN = Form(r"\b[A-Za-z0-9_]+:", r"[!#-&(-.0-;=?-\[\]-_a-~]+", r"@(?:tcp|unix)\(")
_PORT = equals(r"\d{2,5}(?:[/?,;)].*|#[a-z/].*)")


def _in_url(found: Candidates) -> Verdict:
    verdict = values.literal(found)
    return verdict._replace(cued=~found[_PORT] & verdict.cued)


_CARD_CODES = phrases("cvv, cvc, csc, cvv2, cvc2, cvn, security code, card verification value, 安全码")
_PINS = phrases("pin, pin code, pin number, pass code, access code, 密码, 密碼, pin码")
_PIN = Form(rf"(?:{CELL}|{_ASSIGNED}|>| ?#| code:?)? *\\*[\x22'`]?", r"\d{3,8}", r"\.0+$|[.,]?(?:[^0-9A-Za-z.,%-]|$)")
_SHORTEST_PIN = 4  # digits; a board's pins have fewer
_ONE_TWO_THREE = equals("123")


def _pin(found: Candidates) -> Verdict:
    long_enough = (found.digit_count >= _SHORTEST_PIN) | found.beside(_CARD_CODES)
    return Verdict(cued=long_enough, routine=found[placeholders.COUNTS_OR_REPEATS] | found[_ONE_TWO_THREE])


PASSWORDS = (
    *_LABELLED,
    *_IN_COMMANDS_AND_CALLS,
    Rule("password", MAILBOX, _in_url, ((_URL_LOGIN, _GO_LOGIN),)),
    labelled_rule("pin", _pin, Labelled((*_CARD_CODES, *_PINS), (_PIN,), DIGIT_AFTER)),
)
