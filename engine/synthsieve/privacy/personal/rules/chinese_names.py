"""Chinese names beside a label or a title. With no spaces, the surname and what follows tell where one ends."""

from synthsieve.privacy.personal.banks import equals
from synthsieve.privacy.personal.name_words import NameWords
from synthsieve.privacy.personal.rule import CELL, Candidates, Labelled, Verdict, always_routine, labelled_rule, phrases
from synthsieve.privacy.personal.rules.names import COLON, NAME
from synthsieve.privacy.personal.spans import Form
from synthsieve_kernels.personal.labels import CAPITAL_NEXT

_HAN = "[一-鿿]"
# These start hardly any word that could follow a label. The others start `高血压`, `于今日`, `曾` and the like.
_PLAIN_SURNAMES = (
    "[王李张張刘劉陈陳杨楊赵趙吴吳徐孙孫朱郭郑鄭罗羅梁宋唐韩韓冯馮邓鄧曹彭肖萧袁潘蒋蔣蔡杜苏蘇魏吕呂丁沈姚卢盧姜崔谭譚"
    "陆陸汪廖贾賈韦邹孟熊秦邱尹薛闫侯陶贺郝龚邵覃]"
)
_OTHER_SURNAMES = (
    "[黄黃周马馬胡何高林谢謝许許董于余叶葉程任钟范金石夏付傅方白江段雷龙史黎顾毛万钱严武戴莫孔向汤曾田齐甘常康赖文施洪"
    "欧司诸]"
)
_SURNAME = f"(?:{_PLAIN_SURNAMES}|{_OTHER_SURNAMES})"
_NOT_HAN = r"[^一-鿿]|$"
_SEX_OR_AGE = r"[ ,(]*(?:[男女]|先生|\d+[岁歲年])"
_CHINESE_COLON = rf"{CELL}|{COLON}"
_CHINESE_NAME_ENDS = rf"{_NOT_HAN}|[男女因于今在的是已来入出主自诉为和与性年电身]|先生"
_NO_NAME = equals(".*(?:姓名|性别|年龄|某|未知|不详|必填|字符).*")
_AILMENT = equals(".*[病症炎癌瘤疸障热痛压脂糖药片醒述]")


def _sure_name(found: Candidates) -> Verdict:
    return Verdict(cued=~found[_NO_NAME], routine=True)


def _doubtful_name(found: Candidates) -> Verdict:
    return Verdict(cued=NameWords(found.values).have_a_rare_word() & ~found[_AILMENT] & ~found[_NO_NAME], routine=True)


_CHINESE_LABELS = phrases("姓名, 氏名, 我叫, 名叫, 户名, 真实姓名, 성명")
CHINESE_NAME = labelled_rule(
    "person",
    _sure_name,
    Labelled(
        _CHINESE_LABELS,
        (
            Form(_CHINESE_COLON, rf"{_HAN}{{1,4}}(?:[· ]{_HAN}{{1,5}})?", r" *(?:[\n,;|、。\x22'\\]|$)"),
            Form(rf"{_CHINESE_COLON}|[是为為叫 ]?", rf"{_SURNAME}{_HAN}{{1,2}}?", _CHINESE_NAME_ENDS),
            Form(_CHINESE_COLON, rf"{_HAN}{{2,3}}|[가-힣]{{2,4}}|{NAME}", _NOT_HAN),
        ),
    ),
)
_CHINESE_PEOPLE = phrases(
    "患者, 病人, 患儿, 联系人, 收件人, 收货人, 申请人, 持卡人, 客户, 家属, 医师, 医生, 名字, 本人"
)
CHINESE_PERSON = labelled_rule(
    "person",
    _doubtful_name,
    Labelled(
        (*_CHINESE_PEOPLE, "name", "patient", "customer"),
        (
            Form(_CHINESE_COLON, rf"{_SURNAME}{_HAN}{{1,2}}", _NOT_HAN),
            Form("[是为為叫 ]?", rf"{_SURNAME}{_HAN}{{1,2}}?", _SEX_OR_AGE),
            Form(f"(?:{_CHINESE_COLON})?", rf"{_HAN}{{2,4}}", r"[ ,(]+[男女]性?[ ,)]"),
            Form(rf"{_CHINESE_COLON}|[是为為叫 ]?", rf"{_PLAIN_SURNAMES}{_HAN}{{1,2}}?", _CHINESE_NAME_ENDS),
        ),
        CAPITAL_NEXT,
    ),
)
CHINESE_TITLED = labelled_rule(
    "person",
    always_routine,
    Labelled(
        phrases("先生, 女士, 小姐"),
        (Form("", f"{_PLAIN_SURNAMES}{_HAN}{{0,2}}"), Form("^|[^一-鿿]", f"{_OTHER_SURNAMES}{_HAN}{{0,2}}")),
        value_first=True,
    ),
)


CHINESE_NAMES = (CHINESE_NAME, CHINESE_PERSON, CHINESE_TITLED)
