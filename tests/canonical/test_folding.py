import pytest

from gateway.scoring.canonical import language, tokens
from tests.support.folding import disguises, folded, words


@pytest.mark.parametrize(
    ("written", "plain", "disguise"),
    [
        ("fr\u200bee", "free", "invisible"),
        ("fr\xadee", "free", "invisible"),
        ("m\u2060o\ufeffn\U000e0041ey", "money", "invisible"),
        ("frее", "free", "look-alike"),
        ("рау", "pay", "look-alike"),
        ("САЅН", "CASH", "look-alike"),
        ("ԝοгк pӏay ƅ℮℮ո", "work play been", "look-alike"),
        ("fre℮", "free", "look-alike"),
        ("cIick CLlCK rnoney", "click CLICK money", "look-alike"),
        ("frée móney", "free money", "accent"),
        ("c̷a̷s̷h̷", "cash", "accent"),
        ("𝐟𝐫𝐞𝐞", "free", "styled"),
        ("ⓕⓡⓔⓔ", "free", "styled"),
        ("ｆｒｅｅ", "free", "styled"),
        ("ꜰʀᴇᴇ", "free", "styled"),
        ("🅵🆁🅴🅴", "FREE", "styled"),
        ("🇫🇷🇪🇪", "free", "styled"),
        ("your \u202eezirp\u202c!", "your prize!", "bidi"),
        ("pr\u202eezi\u202c", "prize", "bidi"),
        ("get (f r e e) pills", "get (free) pills", "spaced"),
        ("w i n!", "win!", "spaced"),
        ("c l a i m y o u r p r i z e n o w", "claim your prize now", "spaced"),
        ("n o w   h e r e", "now here", "spaced"),
        ("d o n ' t w a i t", "don't wait", "spaced"),
        ("b u y z o r b l a x t o d a y", "buy zorblax today", "spaced"),
        ("w i n £ 1 0 0 0 n o w", "win £1000 now", "spaced"),
        ("f\u2009r\xa0e\u3000e\u2800m\no\tn e y", "free money", "spaced"),
        ("f\u200b r̶ 3 е", "free", "spaced"),
        ("f.r.e.e v-i-a-g-r-a", "free viagra", "spaced"),
        ("f . r . e . e", "free", "spaced"),
        ("f_r_e_e_c_a_$_h", "free cash", "spaced"),
        ("vi-ag-ra", "viagra", "spaced"),
        ("fr33 v!agra ca$h c1ick @ccount y0u", "free viagra cash click account you", "leet"),
        ("代开发*票", "代开发票", "symbols"),
        ("代★开★发★票", "代开发票", "symbols"),
        ("发丶票 贷①款", "发票 贷款", "symbols"),
        ("发😀票", "发票", "symbols"),
        ("代 开 发 票", "代开发票", "spaced"),
        ("发\u200b票", "发票", "invisible"),
        ("弓虽", "强", "split"),
        ("无抵押代贝款", "无抵押贷款", "split"),
        ("加徽信", "加微信", "look-alike"),
        ("莪僾你", "我爱你", "look-alike"),
        ("网上睹博", "网上赌博", "look-alike"),
    ],
)
def test_a_disguise_gives_the_plain_words_and_a_mark(written, plain, disguise):
    assert words(written) == words(plain)
    assert disguise in disguises(written)
    assert not disguises(plain)


@pytest.mark.parametrize(
    "text",
    [
        "Вынеси сор из избы, а то у нас с тобой ссора. ВОТ ТАК, т.е. всё.",
        "Καλημέρα, το πρωί θα είμαι στο γραφείο και ο Νίκος επίσης.",
        "مرحبا، سأصل غدا في الساعة ١٠ صباحا",
        "می\u200cخواهم فردا بیایم",
        "שלום, \u200fנתראה מחר",
        "明日の会議は十時からです。ＰＤＦをご確認ください。お 知 ら せ",
        "関係 簡単 絶対 実際 人気 対応",
        "안녕하세요, Google에서 보낸 메일입니다.",
        "नमस्ते, क्\u200dया आप कल आएंगे?",
        "👨\u200d👩\u200d👧 ❤️ 1️⃣ 🇫🇷🇩🇪 🏴\U000e0067\U000e0062\U000e007f",
        "Voilà mon résumé, à bientôt au café. Très bien, élève modèle.",
        "Grüße für Jörg, die Straße ist groß. Ver\xadsiche\xadrung",
        "Tôi sẽ đến vào ngày mai, cảm ơn bạn. İstanbul'da görüşürüz.",
        "Está más allá, él también vendrá. Você não está só.",
        "請於明天下午三點到會議室，謝謝！女子组的比赛在8月9日举行。",
        "At 10am on the 1st, 100k users of mp3 and Win10 on A5 paper took 100ms over 5μm.",
        "The U.S.A. e.g. at 9 a.m., a day-to-day modern API, version 1.2.3, r u ok",
        "Call \u202d+1 555 0100\u202c, it\x92s the ﬁrst Brand™",
    ],
)
def test_honest_writing_gets_no_disguise_mark(text):
    assert not disguises(text)


def test_russian_that_looks_like_english_stays_russian():
    assert words("сор") == ["сор"]


def test_a_reversed_phrase_is_read_as_displayed():
    assert words("\u202eezirp ruoy mialc\u202c")[:3] == ["claim", "your", "prize"]


def test_traditional_forms_fold_to_simplified():
    assert folded("代開發票，什麼") == folded("代开发票，什么")


@pytest.mark.parametrize("written", ["法漂", "fapiao", "fa piao", "fā piào", "发piao", "發票"])
def test_homophones_and_pinyin_share_a_sound(written):
    assert "".join(token.sound for token in folded(written)) == "fapiao"


@pytest.mark.parametrize(
    ("text", "expected", "marked"),
    [
        ("高新pinzhishequ", "高 新 pin zhi she qu", True),
        ("优hui", "优 hui", True),
        ("zhongxindaikuan", "zhong xin dai kuan", False),
        ("下载app和iphone", "下 载 app 和 iphone", False),
        ("made于china", "made 于 china", False),
        ("manange Xiaoming", "manange xiaoming", False),
    ],
)
def test_pinyin_is_read_by_the_syllable(text, expected, marked):
    assert words(text) == expected.split()
    assert ("pinyin" in disguises(text)) == marked


@pytest.mark.parametrize("text", ["快来丶", "快来氵", "加我薇信", "无需抵鸭"])
def test_a_character_that_is_put_in_or_stands_for_another_is_marked(text):
    assert disguises(text) == {"stray"}


@pytest.mark.parametrize(
    "text", ["浦发的卡可获赠积分", "请勿回复，戳这里看看呗", "小燕和姜老师都到咯", "奠定诉讼的基础"]
)
def test_names_and_uncommon_characters_of_ordinary_writing_are_not_marked(text):
    assert not disguises(text)


@pytest.mark.parametrize("word", ["馄饨", "忐忑", "牢骚", "牙龈", "消炎药", "铂金", "石炭"])
def test_a_rare_chinese_word_is_not_repaired_to_a_common_one(word):
    assert words(word) == list(word)
    assert not disguises(word)


def test_chinese_punctuation_is_a_mark_and_other_punctuation_is_not():
    assert [token.marks for token in folded("您好，谢谢")] == [(), ("before:,",), (), ()]
    assert [token.marks for token in folded("well,thanks.")] == [(), ()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don’t WAIT!!! 50% off?", "dont wait !! 50 % off ?"),
        ("https://www.my-bank.top/a8Zk?id=7", "<link> <host:my> <host:bank> <tld:top>"),
        ("http://paypal.com@evil.ru/", "<link> <host:evil> <tld:ru>"),
        ("http://192.0.2.1/login", "<link> <host:numeric>"),
        ("(bit.ly/x1)", "<link> <host:bit> <tld:ly>"),
        ("访问t.cn/8Fh退订", "访 问 <link> <host:t> <tld:cn> 退 订"),
        ("ann.lee@gmail.com", "<address> <host:gmail> <tld:com>"),
        ("https://shop.example.com/a ann@example.org http://a.test", "<link> <address> <link>"),
        ("ClaimYourFreePrizeToday", "claim your free prize today"),
        ("quickjackpotstrengthsthroughjazz", "quick jackpot strengths through jazz"),
        ("vxqrnamnysowmtncvypojmcpfccqwhoqqq", "<long-word>"),
        ("ok.call me and/or Ann", "ok call me and or ann"),
        ("£1,000 $5.99 150p", "£ 1000 $ <price> 150 p"),
        ("09061700000 87121 2024", "<number:11> <phone:09> <number:5> <year>"),
        ("12:30 1/2/2020 8a2174a5", "<time> <date> <code>"),
        ("【银行】您好，谢谢。🎁🎁", "【 银 行 您 好 谢 谢 🎁"),
    ],
)
def test_what_is_not_a_word_becomes_a_few_telling_tokens(text, expected):
    assert words(text) == expected.split()


def test_capitals_are_a_mark():
    assert [tokens(word)[0].marks for word in ("FREE", "Free", "I")] == [("caps",), (), ()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See you at the station tomorrow", "en"),
        ("Ｃｌａｉｍ уоur р r і z е tоdау", "en"),
        ("", "en"),
        ("您的验证码是123456 http://example.com/abc", "zh"),
        ("明日の会議は十時からです", "other"),
        ("Привет, как дела?", "other"),
        ("Wir sehen uns morgen am Bahnhof", "other"),
    ],
)
def test_language(text, expected):
    assert language(text) == expected
