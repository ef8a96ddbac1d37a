"""Every secret here is drawn when the test runs, so that none is committed."""

import base64
import json
import random
import re
import string
import textwrap
from re import _parser

import pytest

from synthsieve import mask_corpus, scan
from synthsieve.privacy.personal.rules.token_formats import TOKEN_FORMATS

ALNUM = string.ascii_letters + string.digits


def drawn(draw, size, characters=ALNUM):
    return "".join(draw.choices(characters, k=size))


def matching(draw, parsed):
    """Return a random string that a parsed pattern matches."""
    text = ""
    for operation, argument in parsed:
        if operation is _parser.LITERAL:
            text += chr(argument)
        elif operation is _parser.IN:
            ranges = [(48, 57) if kind is _parser.CATEGORY else item for kind, item in argument]
            ranges = [(item, item) if isinstance(item, int) else item for item in ranges]
            text += chr(draw.choice([point for low, high in ranges for point in range(low, high + 1)]))
        elif operation is _parser.BRANCH:
            text += matching(draw, draw.choice(argument[1]))
        elif operation is _parser.MAX_REPEAT:
            least, most, repeated = argument
            text += "".join(matching(draw, repeated) for _ in range(min(most, least + draw.choice([0, 1, 9]))))
    return text


def removed(templates, secrets, stand_in):
    """Return the templates in which masking does not put the stand-in for exactly the secret, once for each miss."""
    cases = [(template, secret) for template in templates for secret in secrets]
    masked = mask_corpus([template.replace("…", secret) for template, secret in cases])
    return [
        (template, secret)
        for (template, secret), text in zip(cases, masked, strict=True)
        if text != template.replace("…", stand_in)
    ]


def test_tokens_of_every_format_are_found_and_masked_whole():
    draw, templates = random.Random(0), ["I pasted … into the chat.", 'client = Client("…")', "请用…登录"]
    tokens = [
        draw.choice(token.prefixes.split() or [""]) + matching(draw, _parser.parse(token.rest))
        for token in TOKEN_FORMATS
        for _ in range(5)
    ]
    assert len(TOKEN_FORMATS) >= 100
    assert len(missed := removed(templates, tokens, "[API_KEY]")) <= len(tokens) * len(templates) // 200, missed
    held = scan([templates[0].replace("…", token) for token in tokens], checks="pii").summary["records"]["review"]
    assert held >= 0.995 * len(tokens)


PASSWORD_PLACES = [
    "amqp://svc_app:…@rabbit:5672/",
    "mysql://root:…@10.0.3.7/shop",
    "mongodb+srv://app:…@cluster0.ab1cd.mongodb.net/db",
    "redis://:…@cache.acme.io:6379",
    "app:…@tcp(db:3306)/shop",
    "jdbc:oracle:thin:scott/…@db:1521:orcl",
    "Server=sql01;Uid=app;Pwd=…;Encrypt=yes",
    "jdbc:mysql://db/shop?user=app&password=…&ssl=true",
    "curl -s -u dana:… https://api.acme.io",
    "curl --user 'dana:…' https://api.acme.io",
    "mysql -h db -u root -p… shop",
    "docker login --password … registry",
    "export PGPASSWORD=…\npsql",
    'conn = connect(user="app", dbPassword="…")',
    "$config['password'] = '…';",
    json.dumps({"arguments": json.dumps({"password": "PW"})}).replace("PW", "…"),
    "  password: …\n  port: 5432",
    "<password>…</password>",
    "CREATE USER app IDENTIFIED BY '…';",
    "requests.get(url, auth=('dana', '…'))",
    "My password is … and I never change it.",
    "**Password:** …",
    "我的密码是…，别告诉别人",
    "密码：…",
]


def passwords(count):
    draw = random.Random(1)
    parts = (
        [*drawn(draw, 2, "!@#$%^&*()_+"), *drawn(draw, 1, string.digits), *drawn(draw, draw.randint(6, 20))]
        for _ in range(count)
    )
    return ["".join(draw.sample(part, len(part))) for part in parts]


def test_passwords_are_found_and_masked_whole():
    secrets = passwords(50)
    assert (
        len(missed := removed(PASSWORD_PLACES, secrets, "[PASSWORD]")) <= len(secrets) * len(PASSWORD_PLACES) // 100
    ), missed
    texts = [place.replace("…", secrets[0]) for place in PASSWORD_PLACES]
    assert scan(texts, checks="pii").findings["kind"].to_list() == ["password"] * len(texts)


def test_basic_authentication():
    logins = [base64.b64encode(f"dana:{secret}".encode()).decode() for secret in passwords(20)]
    assert removed(["Authorization: Basic …", '{"Authorization": "Basic …"}'], logins, "[PASSWORD]") == []


def test_keys_with_no_prefix_count_beside_a_label():
    draw = random.Random(2)
    keys = [first + drawn(draw, 39, ALNUM + "/+") for first in "/+aB" * 5]
    places = [
        "aws_secret_access_key = …",
        '{"SecretAccessKey": "…"}',
        "DD_APP_KEY=…",
        "DATADOG_KEY=…",
        "X-Auth-Token: …",
        "密钥：…",
    ]
    assert removed(places, keys, "[API_KEY]") == []
    assert removed(["SECRET_KEY = '…'"], ["k" + "".join(passwords(3))], "[API_KEY]") == []


@pytest.mark.parametrize("joint", ["\n", '\\n"\n    "', "\n> ", "\n# ", "\\n' +\n  '", '",\n  "', " ", "\\\\n", "<br>"])
@pytest.mark.parametrize("is_whole", [True, False])
def test_a_private_key_however_it_is_quoted(joint, is_whole):
    body = textwrap.wrap(base64.b64encode(random.Random(3).randbytes(480)).decode(), 64)
    first, last = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
    key = joint.join([first, *body, last] if is_whole else [first, *body])
    assert mask_corpus([f'key = ("{key}")']) == ['key = ("[PRIVATE_KEY]")']


NO_SECRETS = [
    "postgres://user:password@localhost/db, mysql://root:${DB_PASSWORD}@db, redis://:<password>@host",
    'url = f"postgresql://{user}:{password}@{host}" or "amqp://%s:%s@%s"',
    "http://localhost:8080/signup?next=a@b",
    "password = input('Password: ')\nself.password = password\nlogin(password=args.password, pwd=os.getcwd())",
    "password = request.form['password']\nif password == stored_hash:\n    pass\npassword: str = Field(min_length=8)",
    'password = "your_password_here"; PASSWORD="changeme"; api_key = "YOUR_API_KEY"; pwd = "********"',
    'print("Password: " + password + "\\n"); errors = {"password": "Password is required"}',
    "Your password is incorrect. The password is case-sensitive. A password: 8 characters or more.",
    "password: ${{ secrets.DOCKER_PASSWORD }}\nPWD=/home/app\ndocker run -u 1000:1000 app",
    '$password = $_POST["password"];\nlocal wifi_password=$(nmcli -s connection show)',
    "curl -u username:password https://api.acme.io -H 'Authorization: Basic dXNlcjpwYXNz'",
    "Basic Authentication and basic understanding; led_pin = 1300; pin = 13",
    "s.getElementsByTagNameSpace, sk-learn-compatible-estimators, test_AllTheThingsThatCouldPossiblyGoWrong2",
    "private_key = MLDSA44Ed25519PrivateKey(seed); secret_key=hashlib.sha256(raw).hexdigest(); pass `verbosity=0`",
    "token = tokenizer.convert_tokens_to_ids_v2, secret = load_secret_from_vault_2024(name)",
]


def test_placeholders_and_code_are_left_alone():
    assert mask_corpus(NO_SECRETS) == NO_SECRETS


def test_a_guessable_password_is_masked_but_holds_no_record():
    texts = ['password = "sunshine"', "Password: hunter2", "postgres://app:postgres@db/app", "PIN: 1234"]
    assert all(re.search(r"\[(PASSWORD|PIN)\]", text) for text in mask_corpus(texts))
    assert scan(texts, checks="pii").exit_code == 0
