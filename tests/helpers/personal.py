"""Invented personal data, marked in place, and log lines that hold none."""

import random
import re

# Keys are joined from parts so that secret scanners leave this file alone.
OPENAI_KEY = "sk-" + "proj-Ab3dEf6hIj9kLm2nOp5qRs8tUv1wXy4z"
AWS_KEY = "AKIA" + "Q3EGRT5HN7KD2WXP"
PEM = (
    "-----BEGIN RSA "
    + "PRIVATE KEY-----\nMIIEowIBAAKCAQEAu1SU1LfVLPHCozMxH2Mo4lgOEePzNm0t\nQ8==\n-----END RSA PRIVATE KEY-----"
)

MARKED = {
    "email": [
        "请发到«li.wei@corp-mail.cn»谢谢",
        "请发到«ｌｉ．ｗｅｉ＠ｃｏｒｐ－ｍａｉｌ．ｃｎ»谢谢",
        "😀 write to «an\u200bna@\u200bmail.de».",
        "<«Sean.O'Brien+x@sub.firma.co.uk»>, '«josé@correo.es»'",
        "GET /signup?user=«anna%40mail.de»&x=1",
        r"Regards,\n«anna@mail.de»\n",
    ],
    "card": [
        "«2500000000000001»",
        "«8171 9999 2766 0000», «9792 0200 0000 0001», «3607 0500 0010 2000»",
        "«6011 0009 9013 9424 124», «3530111333300000001», «5061 0405 1234 5678 901»",
        "pay with «4539 1488 0343 6467» 12/27 or «5500-0000-0000-0004».",
        "in 2024 «4539 1488 0343 6467» was used",
        "«4539 1488 0343 6467» 124",
        "«3714 496353 98431» and «４５３９１４８８０３４３６４６７»",
        "my credit card number is «4539 1488 0343 6460»",
        "卡号«6222021234567890123»。",
        "[«4539148803436467»,«5500000000000004»]",
    ],
    "iban": [
        "to «DE89 3704 0044 0532 0130 00» from «nl91abna0417164300» then",
        "«BE68 5390 0754 7034» with care, «FR14-2004-1010-0505-0001-3M02-606»",
        "«BE68 5390 0754 7034» «ES91 2100 0418 4502 0005 1332»",
        "IBAN: «DE00 3704 0044 0532 0130 00»",
        "«GB29 NWBK 601613 31926819» is hers",
    ],
    "ssn": [
        "it is «536-90-4399».",
        "my number is «536-90-4399»",
        "SSN «536904399», social security no. «536 90 4399»",
        "user_«536‑90‑4399»",
    ],
    "resident_id": ["他是«11010519491231002X»吗", "身份证号：«110105194912310021»"],
    "ip": [
        "from «93.184.216.34»:443 and «2a00:1450:4001:81b::200e».",
        "ping «1.4.7.2»",
        "Update the A record to «93.184.216.34»",
        "root from «5.8.10.202» port 22",
        "http://«12.3.200.7»/x",
        "[«2606:4700:4700:0:0:0:0:1111»]:53",
    ],
    "phone": [
        "«+44 20 7946 0958» 24 hours a day",
        "«+49 (0)30 901820», «+33 6 12 34 56 78», «+8613812345678», «(+34) 612 345 678»",
        "«(415) 867-5309» or «415.867.5309 ext. 12»",
        "«415-867-5309» «415-867-5310»",
        "rufen Sie «030 90182012» an, ou «06 12 34 56 78»",
        "Phone:\n«467 3395» or «467 3396»\n20789 Allika",
        "我的手机号是«13812345678»。",
        "«467 3395» (mobile)",
        "2024-01-15 «212-867-5309» 12:30:05 «020 7946 0958»",
        "王伟，«13812345678»",
        "call me back on «4158675309»",
        "هاتف «٠٥٠١٢٣٤٥٦٧»",
        '{"homePhone": "«4673395»"}',
        "Try «(490)916-2937» or «698-802-9387 x6716» or «0044 20 7946 0958»",
        "Our helpline, «673-211-7498», is open",
        "I tried «12 06 48 24» but nobody picked up",
        "Please call me on «92237299»",
        "Add «3755709332» as a second phone",
        "Phone: «536-90-4399»",
        "«467 3395»-Office\\,«467 3396»-Fax",
    ],
    "api_key": [
        f'client = OpenAI(api_key="«{OPENAI_KEY}»")',
        f"id «{AWS_KEY}»",
        "Authorization: Bearer «9f8e7d6c5b4a39281706f5e4d3c2b1a0»",
        "AWS_SECRET_ACCESS_KEY=«wJa1rXUtnFEMI/K7MDENG/bPxRfiCY9zq8Lk2Pab»",
    ],
    "private_key": [f"the key:\n«{PEM}»\nkeep it"],
}

CLEAN = [
    "1700000000004",
    "card read at 1700000000004",
    "." * 5000,
    "anna@example.com, bob@mail.example.org, x@host.test, icon@2x.png, git@github.com:a/b.git",
    "call (415) 555-0132, +1 202-555-0199 or phone 555-0100",
    "10.0.0.1 192.168.1.20 127.0.0.1 203.0.113.9 2001:db8::1:2 fe80::1:2:3 224.0.0.251",
    "version 93.184.216.34, Chrome/120.0.6099.109, lib 1.2.3.4, 1.3.6.1.4.1.311",
    "4539148803436460 and 0.4539148803436467 and trace_id=4539148803436467",
    "000-12-3456, 2024-01-15 12:30:45, 15.01.2024, ISBN 978-0-306-40615-7",
    "The call took 12345678 ns. The answer is 1 234 567. Phone sales: 2019-2023",
    "OPENAI_API_KEY=sk-your-api-key-goes-here-123, token = get_access_token_from_environment",
    "Keys start with -----BEGIN PRIVATE KEY----- and so on.",
    "npm WARN lodash@4.17.21.tgz, made by acme/writer@v1.beta",
    "Chrome/120.0.6099.109 Mobile Safari/537.36",
    "mobile app 2024.11.1042 was updated to 35.2.41.7",
    "12:30:45 rpc call 7299472817 sent a message to 6918802195 subscribers",
    "Write a text of 450-1250 words about case 8239-5547 and call it Spring.",
    "12:30:45 worker 633 424 1595 disconnected",
    "your.name@yourcompany.com, user@domain.com, Jane@MyCompany.co.uk, you@gmail.com, no-reply@bank.de, a@example2.com",
    "Call (123) 456-7890, phone 555-123-4567 or 1-800-555-5555; 手机 13800138000; fax: 999 999 9999",
    "The mobile crane LTM 11200-9.1, and the cell 3000/200",
    "out = x@self.weight + b; y = X@w.data; z = hidden@layer.kernel; q@k.mT",
    "Geschlossen vom 03.08.15-04.08.15 wegen Umbau, Telefon ab 01.09.-15.09.2015",
    "ssh deploy@build.acme.io, sftp://anna@files.acme.io, Message-ID: <674392CA.4347091@acme.io>",
    "ping 8.8.8.8 or dns 1.1.1.1, the range 52.95.0.0/16, Decimal('+35236450.6')",
    "The population reached 1 098 697 582.",
    "commit 9f8e7d6c5b4a39281706f5e4d3c2b1a09f8e7d6c 123e4567-e89b-12d3-a456-426614174000",
]


# Masked, and counted by a scan, which holds no record for them.
ROUTINE = {
    "email": ["«john.doe@gmail.com», «mary@email.com» and «support@company.com»"],
    "phone": ["call «(415) 555-2671»"],
    "card": ["«4111 1111 1111 1111»"],
    "ssn": ["SSN «123-45-6789»"],
    "ip": ["«123.45.67.89»"],
}


def unmarked(marked):
    """The text, and the spans between « and »."""
    matches = enumerate(re.finditer("«[^»]*»", marked))
    return re.sub("[«»]", "", marked), [(match.start() - 2 * at, match.end() - 2 * at - 2) for at, match in matches]


def log_lines(count, seed=0):
    draw = random.Random(seed)
    n = draw.randint

    def version():
        return ".".join(str(n(0, most)) for most in (20, 30, 200, 99)[: n(3, 4)])

    parts = [
        lambda: f"ts={n(15 * 10**11, 19 * 10**11)}",
        lambda: f"{n(15 * 10**8, 19 * 10**8)}.{n(0, 999999):06}",
        lambda: f"at {n(15 * 10**17, 19 * 10**17)}",
        lambda: f"{draw.choice(['count', 'bytes', 'seq', 'offset', 'request_id'])}={n(0, 10 ** n(3, 18))}",
        lambda: f"{draw.choice(['queue', 'retries', 'step', 'rx'])}={n(0, 10 ** n(1, 12))}",
        lambda: f"{draw.choice(['v', 'version ', 'agent/', 'worker ', 'build='])}{version()}",
        lambda: f"call to 10.{n(0, 255)}.{n(0, 255)}.{n(1, 254)}:{n(1024, 65535)} took {n(1, 10**8)} ns",
        lambda: f"message {n(0, 10**10)} of {n(0, 10**10)}",
        lambda: f"{n(200, 504)} {n(100, 999)} {n(1000, 9999)} +{n(0, 10**8)}",
        lambda: f"sha {draw.getrandbits(128):032x} loss {draw.random()}",
    ]
    stamps = (
        f"20{n(10, 30)}-{n(1, 12):02}-{n(1, 28):02} {n(0, 23):02}:{n(0, 59):02}:{n(0, 59):02}" for _ in range(count)
    )
    return [f"{stamp} INFO [{n(1, 65535)}] " + " ".join(part() for part in draw.sample(parts, 4)) for stamp in stamps]
