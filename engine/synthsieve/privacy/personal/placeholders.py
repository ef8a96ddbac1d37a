"""Values that are nobody's, by their look alone.

An *evident* placeholder, such as `your.name@yourcompany.com`, is no hit. A *routine* value, such as
`john.doe@gmail.com`, is what a model invents all the time but might still be someone's: a scan counts it, and masking
removes it.
"""

from synthsieve.privacy.personal.banks import equals, holds

_AT = "(?:@|%40)"
_YOURS = "(?:your|my|our|some|another|fake|dummy|test|sample)"
_NOBODYS_DOMAIN = (
    rf"(?:[^@]*\.)?(?:ex[aà]mple[a-z0-9-]*|{_YOURS}?-?domain(?:-?name)?[0-9]?|sample|dummy|placeholder|hostname"
    rf"|{_YOURS}-?(?:company|business|org|organi[sz]ation|(?:web)?site|app|host|server|school|university|store|brand"
    r"|provider|e?mail|where|thing)(?:-?name)?|nowhere|beispiel|ejemplo|exemple)\.(?:com?\.)?[a-z]+"
    r"|.*\.(?:example|test|invalid|localhost|localdomain|domain|tld|ain)"
)
_NOBODYS_MAILBOX = (
    r"(?:your|my|some|first|user|recipient|sender|receiver)[._-]?(?:(?:e-?mail|user|full|last)[._-]?)?"
    r"(?:name|e?-?mail|address|account|id|last)(?:[._-]?(?:here|address))?|firstname[._-]?lastname|name[._-]surname"
    r"|(?:user|example|test|sample|dummy|email|name|recipient|sender)[._-]?[0-9]?|you|some(?:one|body)|nobody|null"
    r"|pass(?:word)?|foo|bar|baz|foo[._-]?bar|x{3,}|(?:do[._-]?not|no)[._-]?reply"
)
_STOCK_DOMAIN = (
    r"(?:[^@]*\.)?(?:e-?mail|company|business|website|site|host|server|provider|test|acme|abc|xyz|foo|bar|baz"
    r"|(?:abc|xyz)[a-z]+|[a-z]|aaa|bbb|xxx|yyy|zzz|my)\.(?:com|org|net)"
)
_STOCK_PEOPLE = r"(?:john|jane|j)[._-]?doe[0-9]*|(?:john|jane)[._-]?smith|max[._-]?mustermann|zhangsan|lisi"
_STOCK_GIVEN_NAMES = r"alice|bob|carol|charlie|dan|eve|john|jane"

EVIDENT_EMAIL = equals(rf"(?i:.*{_AT}(?:{_NOBODYS_DOMAIN})|(?:{_NOBODYS_MAILBOX}){_AT}.*)")
ROUTINE_EMAIL = equals(
    rf"(?i:(?:{_STOCK_PEOPLE}){_AT}.*|[a-z]+[0-9]?{_AT}{_STOCK_DOMAIN}|.*{_AT}(?:email|company|test)\.com"
    rf"|(?:{_STOCK_GIVEN_NAMES}){_AT}(?:gmail|yahoo|hotmail|outlook)\.com)"
)

_SAME_DIGIT = "|".join(f"{digit}+" for digit in range(10))
_COUNTING = r"1234(?:5(?:6(?:7(?:8(?:9(?:0\d*)?)?)?)?)?)?|9876543(?:2(?:10?)?)?|0987654321|(?:1234)+|(?:12345678)+"
COUNTS_OR_REPEATS = equals(f"0?(?:{_COUNTING})|{_SAME_DIGIT}", "digits")

# 555-01xx and 138 0013 8000 are set aside for examples.
EVIDENT_PHONE = equals(
    rf"1?(?:{_COUNTING}|555(?:1234567|5555555|9876543|1234))|1?(?:{_SAME_DIGIT}|(?:800|123)555(?:5555|1234))"
    r"|(?:(?:00)?1)?(?:\d{3})?55501\d\d|(?:86)?13800(?:138|000)000",
    "digits",
)
ROUTINE_PHONE = equals(
    r"1?(?:555\d{7}|\d{3}555\d{4}|[2-9]\d\d1234567)|555\d{4}|0123456789|\d\d(?:1234567890|9876543210)", "digits"
)

# The numbers that payment providers publish for tests.
TEST_CARD = equals(
    r"41{15}|(?:42){8}|40{12}\d{3}|4012888888881881|5{12}4444|(?:5105|1051|0510|5100){4}|378282246310005"
    r"|60111{11}7|1234567(?:890123456|812345678|890121234)",
    "digits",
)

PUBLIC_RESOLVER = equals(r"8\.8\.(?:8\.8|4\.4)|1\.(?:1\.1|0\.0)\.1|9\.9\.9\.9|208\.67\.22[02]\.22[02]|(?:114\.?){4}")
ROUTINE_ADDRESS = equals(
    r".*:2:3:4:5:.*|(?i-u:dead:beef):.*|1\.2\.3\.4|5\.6\.7\.8|123?\.(?:45|34)\.(?:67|56)\.(?:89|78)|(?:123\.?){4}|11\.22\.33\.44"
)

EVIDENT_KEY = holds(
    r"(?i-u:example|your[_-]?(?:api|key|token|secret|own|access)|placeholder|redacted|changeme|x{8})|0{16}"
)
ROUTINE_KEY = holds(r"(?i-u:abcdefgh|123456789|abc123def|a1b2c3d4)")
