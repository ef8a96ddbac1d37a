"""The forms of vendors' tokens that can be told by themselves, with no label.

Where a prefix leaves no doubt, a length is a least one, so that a token which has grown is still taken whole.
"""

from typing import NamedTuple

_ALNUM, _UPPER, _LOWER, _HEX = "[A-Za-z0-9]", "[A-Z0-9]", "[a-z0-9]", "[0-9A-Fa-f]"
_URL_SAFE, _BASE64, _ANY_BASE64 = "[A-Za-z0-9_-]", "[A-Za-z0-9+/]", "[A-Za-z0-9+/=_-]"
_DOTTED = rf"(?:\.{_ANY_BASE64}{{8,}})"  # one more part
_UUID = rf"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}"


class TokenFormat(NamedTuple):
    """A token starts a word with one of the `prefixes`, which are separated by spaces. The `rest` is a pattern.

    With no prefix it has a `mark`: a pattern that it holds once it is in lower case, with spaces for underscores.
    """

    name: str
    prefixes: str
    rest: str
    mark: str = ""


def _at_least(count: int, characters: str = _ALNUM) -> str:
    return f"{characters}{{{count},}}"


def _exactly(count: int, characters: str = _ALNUM) -> str:
    return rf"{characters}{{{count}}}\b"


_TABLE = (
    # Models and machine learning
    ("OpenAI, DeepSeek and others", "sk-", _at_least(20, _URL_SAFE)),
    ("Anthropic", "sk-ant-", _at_least(20, _URL_SAFE)),
    ("Anyscale", "esecret_", _at_least(24)),
    ("Cerebras", "csk-", _at_least(40, _LOWER)),
    ("ElevenLabs and others", "sk_", _at_least(32)),
    ("Firecrawl", "fc-", _exactly(32, _HEX)),
    ("Fireworks", "fw_", _at_least(22)),
    ("Groq", "gsk_", _at_least(24)),
    ("Hugging Face", "hf_ api_org_", _at_least(24)),
    ("Jina", "jina_", _at_least(40, _URL_SAFE)),
    ("LangSmith", "lsv2_pt_ lsv2_sk_ ls__", _at_least(32, _URL_SAFE)),
    ("LlamaCloud", "llx-", _at_least(40)),
    ("NVIDIA", "nvapi-", _at_least(20, _URL_SAFE)),
    ("Perplexity", "pplx-", _at_least(20, _URL_SAFE)),
    ("Pinecone", "pcsk_", _at_least(40, _URL_SAFE)),
    ("Replicate", "r8_", _at_least(24, _URL_SAFE)),
    ("RunPod", "rpa_", _at_least(40)),
    ("Tavily", "tvly-", _at_least(24, _URL_SAFE)),
    ("Together", "tgp_v1_", _at_least(40, _URL_SAFE)),
    ("Weights & Biases", "wandb_v1_", _at_least(40, _URL_SAFE)),
    ("xAI", "xai-", _at_least(20, _URL_SAFE)),
    # Clouds and hosting
    ("Alibaba Cloud", "LTAI", _at_least(16)),
    ("AWS access key", "AKIA ASIA ABIA ACCA", _exactly(16, _UPPER)),
    ("AWS access key, early", "A3T", _exactly(17, _UPPER)),
    ("AWS AppSync", "da2-", _exactly(26, _LOWER)),
    ("AWS Bedrock", "ABSK bedrock-api-key-", _at_least(28, _ANY_BASE64)),
    ("AWS session token", "IQoJb3JpZ2lu FwoGZXIvYXdz FQoGZXIvYXdz", _at_least(80, _ANY_BASE64)),
    ("Amazon MWS", "amzn.mws.", _UUID),
    ("Cloudflare origin CA", "v1.0-", rf"{_HEX}{{24}}-{_at_least(100, _HEX)}"),
    ("DigitalOcean", "dop_v1_ doo_v1_ dor_v1_", _at_least(24)),
    ("Fly.io", "fo1_ fm1a_ fm1r_ fm2_", _at_least(40, _ANY_BASE64)),
    ("Google API key", "AIza", _at_least(30, _URL_SAFE)),
    ("Google access token", "ya29.", rf"(?:[a-z]\.)?{_at_least(30, _URL_SAFE)}"),
    ("Google client secret", "GOCSPX-", _at_least(24, _URL_SAFE)),
    ("Google refresh token", "1//0", _at_least(40, _URL_SAFE)),
    ("Firebase messaging", "AAAA", rf"{_URL_SAFE}{{7}}:{_at_least(100, _URL_SAFE)}"),
    ("Heroku", "HRKU-", _at_least(36, _URL_SAFE)),
    ("Netlify", "nfp_ nfc_ nfo_ nfu_ nfb_", _at_least(36)),
    ("OpenShift", "sha256~", _at_least(43, _URL_SAFE)),
    ("Render", "rnd_", _at_least(28)),
    ("Scalingo", "tk-us-", _at_least(48, _URL_SAFE)),
    ("Scaleway", "SCW", _exactly(17, _UPPER)),
    ("Tencent Cloud", "AKID", _at_least(32)),
    ("Vercel Blob", "vercel_blob_rw_", _at_least(30, _URL_SAFE)),
    ("Volcengine", "AKLT", _at_least(40)),
    ("Yandex Cloud key", "AQVN", _at_least(35, _URL_SAFE)),
    ("Yandex Cloud static key", "YC", rf"{_URL_SAFE}{{37}}(?:{_ALNUM}\b|[_-])"),
    ("Yandex Cloud token", "t1.", rf"{_URL_SAFE}+=*\.{_at_least(86, _URL_SAFE)}=*"),
    # Data
    ("Aiven", "AVNS_", _at_least(19, _URL_SAFE)),
    ("Airtable", "pat", rf"{_ALNUM}{{14}}\.{_at_least(64, _HEX)}"),
    ("ClickHouse Cloud", "4b1d", _exactly(38)),
    ("DataStax Astra", "AstraCS:", rf"{_at_least(20)}:{_at_least(64, _HEX)}"),
    ("Databricks", "dapi dose", rf"{_at_least(32, _LOWER)}(?:-\d+)?"),
    ("Neon", "napi_", _at_least(48)),
    ("PlanetScale", "pscale_tkn_ pscale_oauth_ pscale_pw_", _at_least(31, "[A-Za-z0-9=._-]") + "[A-Za-z0-9=_-]"),
    ("Prefect", "pnu_ pnb_", _at_least(36)),
    ("Supabase", "sbp_ sb_secret_", _at_least(28, _URL_SAFE)),
    # Source, packages and builds
    ("Artifactory", "AKCp cmVmd", _at_least(59)),
    ("Atlassian", "ATATT3 ATCTT3 ATBB", _at_least(28, _ANY_BASE64)),
    ("Buildkite", "bkua_ bkaa_ bkct_", _at_least(40, _URL_SAFE)),
    ("CircleCI", "CCIPAT_ CCIPRJ_", _at_least(40, _URL_SAFE)),
    ("Clojars", "CLOJARS_", _at_least(60)),
    ("crates.io", "cio", _exactly(32)),
    ("Docker Hub", "dckr_pat_ dckr_oat_", _at_least(24, _URL_SAFE)),
    ("Docker Swarm", "SWMTKN-1-", _at_least(50, _URL_SAFE)),
    ("GitHub", "ghp_ gho_ ghu_ ghs_ ghr_", _at_least(24)),
    ("GitHub, fine-grained", "github_pat_", _at_least(22, "[A-Za-z0-9_]")),
    ("GitLab access", "glpat- gloas- glsoat- glimt- glagent-", _at_least(20, _URL_SAFE) + rf"(?:\.{_LOWER}+)*"),
    ("GitLab CI", "glrt- glrtr- glcbt- glptt- gldt- GR1348941", _at_least(20, _URL_SAFE) + rf"(?:\.{_LOWER}+)*"),
    ("GitLab feeds and flags", "glft- glffct- glwt-", _at_least(20, _URL_SAFE)),
    ("GitLab session", "_gitlab_session=", _at_least(32)),
    ("Harness", "pat. sat.", rf"{_URL_SAFE}{{22}}\.{_ALNUM}{{24}}\.{_at_least(20)}"),
    ("Infracost", "ico-", _at_least(32)),
    ("npm", "npm_", _at_least(24)),
    ("NuGet", "oy2", _exactly(43, _LOWER)),
    ("Octopus Deploy", "API-", _at_least(26, _UPPER)),
    ("Postman", "PMAK- PMAT-", _at_least(26, _URL_SAFE)),
    ("Pulumi", "pul-", _at_least(40, _HEX)),
    ("PyPI", "pypi-AgE", _at_least(30, _URL_SAFE)),
    ("ReadMe", "rdme_", _at_least(60)),
    ("RubyGems", "rubygems_", _at_least(48, _HEX)),
    ("SonarQube", "squ_ sqp_ sqa_", _at_least(40, _ANY_BASE64)),
    ("Sourcegraph", "sgp_", _at_least(40, _URL_SAFE)),
    ("Terraform Cloud", "", rf"\b{_ALNUM}+\.atlasv1\.{_at_least(60, _ANY_BASE64)}", "atlasv1"),
    # Secrets, identity and networks
    ("1Password secret key", "A3-", rf"{_UPPER}{{6}}(?:-{_UPPER}{{5,11}}){{4,5}}"),
    ("1Password service account", "ops_eyJ", _at_least(100, _ANY_BASE64)),
    ("age", "AGE-SECRET-KEY-1", _at_least(58, _UPPER)),
    (
        "Authress",
        "sc_ ext_ scauth_ authress_",
        rf"{_at_least(5)}\.{_at_least(4)}\.acc[_-]{_at_least(10, _URL_SAFE)}\.{_at_least(30, _ANY_BASE64)}",
    ),
    ("Defined Networking", "dnkey-", _at_least(60, _ANY_BASE64)),
    ("Doppler", "dp.pt. dp.st. dp.sa. dp.ct. dp.scim. dp.audit.", rf"(?:[a-z0-9_-]+\.)?{_at_least(40)}"),
    ("42 intranet", "s-s4t2ud- s-s4t2af-", _at_least(64, _HEX)),
    ("JSON Web Token", "eyJ eyA ewo", rf"{_at_least(14, _URL_SAFE)}=*\.{_at_least(8, _ANY_BASE64)}{_DOTTED}+"),
    ("JSON Web Token in base64", "ZXlK", _at_least(60, _ANY_BASE64)),
    ("Tailscale", "tskey-", _at_least(24, _URL_SAFE)),
    ("Vault", "hvs. hvb. hvr.", _at_least(24, _URL_SAFE)),
    ("Vault, early", "s.", _exactly(24)),
    # Monitoring
    ("Axiom", "xaat- xapt-", _UUID),
    ("Dynatrace", "dt0c01. dt0s01. dt0s02. dt0s16.", rf"{_at_least(8)}\.{_at_least(64)}"),
    ("Grafana key", "eyJrIjoi", _at_least(60, _ANY_BASE64)),
    ("Grafana Cloud", "glc_", _at_least(32, _ANY_BASE64)),
    ("Grafana service account", "glsa_", _at_least(32, _URL_SAFE)),
    ("New Relic", "NRAK- NRJS- NRII- NRIQ- NRAA- NRRA-", _at_least(19, _URL_SAFE)),
    ("PostHog", "phx_", _at_least(40)),
    ("Sentry", "sntrys_ sntryu_ sntrya_ sntryi_", _at_least(40, _ANY_BASE64)),
    # Payments and trade
    ("Braintree", "access_token$production$ access_token$sandbox$", rf"{_LOWER}{{16}}\${_at_least(32, _HEX)}"),
    ("Duffel", "duffel_test_ duffel_live_", _at_least(40, _ANY_BASE64)),
    ("EasyPost", "EZAK EZTK", _at_least(54)),
    ("Flutterwave", "FLWSECK- FLWSECK_TEST- FLWPUBK- FLWPUBK_TEST-", _at_least(12, _URL_SAFE)),
    ("Lob, Mollie and GoCardless", "live_ test_ live_pub_ test_pub_", _at_least(30)),
    ("Mercado Pago", "APP_USR-", _at_least(40, _URL_SAFE)),
    ("Paddle", "pdl_live_apikey_ pdl_sdbx_apikey_", _at_least(40, _URL_SAFE)),
    ("Plaid", "access-sandbox- access-development- access-production-", _UUID),
    ("Razorpay", "rzp_live_ rzp_test_", _at_least(14)),
    ("SettleMint", "sm_pat_ sm_aat_ sm_sat_", _at_least(16)),
    ("Shippo", "shippo_live_ shippo_test_", _at_least(40, _HEX)),
    ("Shopify", "shpat_ shpca_ shppa_ shpss_", _at_least(24)),
    ("Square", "sq0atp- sq0csp-", _at_least(22, _URL_SAFE)),
    ("Stripe and Clerk", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_", _at_least(14)),
    ("Stripe webhook", "whsec_", _at_least(24, _ANY_BASE64)),
    ("WooCommerce", "ck_ cs_", _exactly(40, _HEX)),
    # Mail, chat and office
    ("Adobe", "p8e-", _at_least(32, _URL_SAFE)),
    ("Brevo", "xkeysib- xsmtpsib-", _at_least(64, _URL_SAFE)),
    ("Contentful", "CFPAT-", _at_least(40, _URL_SAFE)),
    ("Discord bot", "M N O", rf"{_URL_SAFE}{{23,25}}\.{_URL_SAFE}{{6}}\.{_at_least(27, _URL_SAFE)}"),
    ("Discord webhook", "discord.com/api/webhooks/ discordapp.com/api/webhooks/", rf"\d+/{_at_least(60, _URL_SAFE)}"),
    ("Dropbox", "sl. sl.u.", _at_least(100, _ANY_BASE64)),
    ("Facebook", "EAAB EAAC EAAD EAAE EAAF EAAG EAAH EAAI EAAM", _at_least(80)),
    ("Facebook app", "", rf"\b\d{{15,16}}[|%]{_at_least(27, _URL_SAFE)}", r"\d{15}[|%]"),
    ("Square access token", "EAAA", _at_least(22, _URL_SAFE)),
    ("Figma", "figd_", _at_least(40, _URL_SAFE)),
    ("Frame.io", "fio-u-", _at_least(60, _ANY_BASE64)),
    ("HubSpot", "pat-na1- pat-na2- pat-eu1-", _UUID),
    ("Linear", "lin_api_ lin_oauth_", _at_least(40)),
    ("Mailchimp", "", rf"\b{_HEX}{{32}}-us\d\d?\b", r"-us\d"),
    ("MailerSend", "mlsn.", _at_least(64, _HEX)),
    ("Mailgun", "key- pubkey-", _exactly(32, _LOWER)),
    ("Mailgun signing key", "", rf"\b{_HEX}{{32}}-{_HEX}{{8}}-{_exactly(8, _HEX)}", "[0-9a-f]{32}-"),
    ("Mapbox", "sk.eyJ pk.eyJ tk.eyJ", _at_least(20, _URL_SAFE) + _DOTTED),
    ("MaxMind", "", rf"\b{_ALNUM}{{6}}_{_ALNUM}{{29}}_mmk\b", " mmk"),
    ("Notion", "ntn_ secret_", _at_least(43)),
    ("Resend", "re_", rf"{_ALNUM}{{8}}_{_exactly(24)}"),
    ("Salesforce", "00D", rf"{_ALNUM}{{12}}!{_at_least(80, '[A-Za-z0-9._]')}{_ALNUM}"),
    ("SendGrid", "SG.", _at_least(65, "[A-Za-z0-9=._-]") + "[A-Za-z0-9=_-]"),
    ("Slack", "xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xapp- xoxe.xoxb- xoxe.xoxp-", _at_least(16, _URL_SAFE)),
    ("Slack webhook", "hooks.slack.com/", rf"(?:services|workflows|triggers)/{_at_least(40, _BASE64)}"),
    ("Teams webhook", "webhook.office.com/webhookb2/", _at_least(100, "[A-Za-z0-9@/_-]")),
    ("Telegram bot", "", rf"\b(?:bot)?\d{{5,16}}:A{_at_least(34, _URL_SAFE)}", r"\d{5}:a"),
    ("Twilio", "SK", _exactly(32, _HEX)),
    ("Typeform", "tfp_", _at_least(40, _ANY_BASE64) + f"{_DOTTED}*"),
    ("X bearer token", "AAAAAAAAAAAAAAAAAAAAA", rf"{_at_least(10)}%{_at_least(40, '[A-Za-z0-9%]')}"),
    ("Zoho", "1000.", rf"{_HEX}{{32}}\.{_exactly(32, _HEX)}"),
    # Microsoft marks its secrets within them.
    ("Microsoft Entra", "", r"[A-Za-z0-9_~.-]{3}\dQ~[A-Za-z0-9_~.-]{31,34}", "q~"),
    ("Azure storage", "", rf"{_at_least(10, _BASE64)}(?:\+ASt|ACDb|\+ABa){_BASE64}{{6}}==", r"\+ast|acdb|\+aba"),
    ("Azure services", "", rf"\b{_ALNUM}+JQQJ99{_at_least(26)}", "jqqj99"),
)
TOKEN_FORMATS = tuple(TokenFormat(*row) for row in _TABLE)
