import pytest

from gateway.message import Reader
from tests.support.mime import html, part, read


def link(target, text="here"):
    return html(f'<a href="{target}">{text}</a>')


@pytest.mark.parametrize(
    ("body", "signal"),
    [
        (
            link("https://evil.example/", "https://www.mybank.com/in"),
            "link-text-names-other-domain",
        ),
        (link("https://a.sendgrid.net/", "www.pay<b>pal</b>.com"), "link-text-names-brand"),
        (link("https://evil.example/", "pay\u200bpal.com"), "link-text-names-brand"),
        (link("https://evil.example/", "https://outlook.com/in"), "link-text-names-other-domain"),
        (
            link("https://evil.example/", "Sign in at www.mybank.com"),
            "link-text-names-other-domain",
        ),
        (link("https://mybank.top/", "mybank.com »"), "link-text-names-other-domain"),
        (link("https://evil.example/", "ｐａｙｐａｌ．ｃｏｍ"), "link-text-names-brand"),
        (part("go to www.paypa1.com"), "link-look-alike-domain"),
        (link("https://securepaypal.com/"), "link-brand-in-domain"),
        (link("https://paypa1.com/"), "link-look-alike-domain"),
        (link("https://rnicrosoft-login.com/"), "link-look-alike-domain"),
        (link("https://micosoft.com/"), "link-look-alike-domain"),
        (link("https://xn--80ak6aa92e.com/"), "link-look-alike-domain"),
        (link("https://mybаnk.com/"), "link-look-alike-domain"),
        (link("https://paypal.com.evil.example/"), "link-brand-in-domain"),
        (link("https://paypal-secure.net/"), "link-brand-in-domain"),
        (link("https://mybank.com@evil.example/"), "link-disguises-its-host"),
        (link("HTTP:\\\\203.0.113.9:8080/"), "link-to-ip-address"),
        (link("ht&#9;tp://0xcb007109/"), "link-to-ip-address"),
        (part("see http://203.0.113.9/a"), "link-to-ip-address"),
        (link("data:text/html,a"), "link-holds-a-page"),
        (html('<form><input type="password"></form>'), "password-field"),
    ],
)
def test_deceptive_links_are_signals(body, signal):
    assert signal in read(body).signals


@pytest.mark.parametrize(
    "body",
    [
        link("https://click.shop.org/1", "www.shop.org"),
        link("https://news.org/1", "https://www.elsewhere.com/"),
        link("https://a.list-manage.com/1", "www.shop.org"),
        link("https://a.list-manage.com/1", "facebook.com/shop"),
        link("https://news.org/1", "instagram.com/shop"),
        link("https://trk.klclick1.com/1", "www.shop.org"),
        link("https://eur01.safelinks.protection.outlook.com/?url=a", "https://www.adobe.com/"),
        link("https://amzn.to/a", "amazon.com"),
        part("git clone https://ann.lee@git.shop.org/a"),
        link("https://github.com/a", "setup.py"),
        link("https://www.amazon.co.uk/", "amazon.com"),
        link("https://xn--mller-kva.de/"),
        link("https://пример.рф/"),
        link("https://finance.com/"),
        link("https://revolution.org/"),
        link("https://github.com/a", "Why we left Booking.com"),
        part("the radio is at http://192.168.10.2/"),
    ],
)
def test_ordinary_links_are_not(body):
    assert read(body, "From: a@news.org").signals == ()


@pytest.mark.parametrize(
    ("sender", "signals"),
    [
        ('"help@mybank.com" <a@evil.example>', {"name-claims-other-domain"}),
        ('"help@mybank.com" <a@mybank.top>', {"name-claims-other-domain"}),
        ('"mybank.co.uk" <a@evil.example>', {"name-claims-other-domain"}),
        ('"mybank\u200b.com" <a@evil.example>', {"name-claims-other-domain"}),
        ("P a y P a l <a@evil.example>", {"name-claims-brand"}),
        ("PayPal Service <a@gmail.com>", {"name-claims-brand"}),
        ("PаyPаl <a@evil.example>", {"name-claims-brand"}),
        ("PayPal via Security <a@evil.example>", {"name-claims-brand"}),
        ("支付宝客服 <a@163.com>", {"name-claims-brand"}),
        ("Amazon's team <a@evil.example>", {"name-claims-brand"}),
        ("PayPal.de <a@evil.example>", {"name-claims-brand", "name-claims-other-domain"}),
        ("京东客服 <a@163.com>", {"name-claims-brand"}),
        ("北京东方书店 <a@163.com>", set()),
        ("Start-Ups Weekly <a@news.org>", set()),
        ("Microsoft <a@cloud.microsoft>", set()),
        ("root@nas.lan", set()),
        ("a@paypa1.com", {"sender-look-alike-domain"}),
        ("a@shop.nosuchtld", {"sender-domain-cannot-exist"}),
        ("PayPal <service@mail.paypal.co.uk>", set()),
        ("Shop.com <a@news.shop.com>", set()),
        ("Google Cloud via Dev <dev@lists.project.org>", set()),
        ("Microsoft Outlook <postmaster@outlook.com>", set()),
    ],
)
def test_a_name_must_not_claim_what_its_address_is_not(sender, signals):
    assert set(read(part("hello"), f"From: {sender}").signals) == signals


def test_a_link_to_the_real_brand_does_not_cover_for_another():
    body = html('<a href="https://evil.example/">pay</a><a href="https://dhl.com/">about</a>')
    assert "link-unrelated-to-claimed-brand" in read(body, "From: DHL <a@evil.example>").signals


@pytest.mark.parametrize(("host", "imitates"), [("myc0rp.com", True), ("mycorp.de", False)])
def test_a_sender_must_not_look_like_the_recipient(host, imitates):
    signals = read(part("hello"), f"From: boss@{host}", "To: Ann <ann@mycorp.com>").signals
    assert signals == ("sender-look-alike-domain",) * imitates


def test_a_bare_address_in_an_sms_is_a_link():
    assert Reader().read(b"see usps-parcel.top/a", "sms").signals == ("link-brand-in-domain",)
    assert Reader().read(b"on netflix.maybe/maybe not", "sms").signals == ()


def test_replies_diverted_to_freemail_are_a_signal():
    signals = read(part("hello"), "From: a@bank.org", "Reply-To: b@gmail.com").signals
    assert signals == ("replies-go-to-other-freemail",)


def test_only_trusted_authentication_results_count():
    def signals(host, result):
        header = f"Authentication-Results: {host}; spf=pass; dmarc={result} header.from=a.org"
        return read(part("hello"), header, trusted_hosts=frozenset({"mx.site.org"})).signals

    assert signals("MX.site.org", "fail") == ("dmarc-fail",)
    assert signals("mx.site.org.evil.example", "fail") == signals("mx.site.org", "pass") == ()
    assert signals("(a) mx.site.org(b)", "fail") == ("dmarc-fail",)
    assert signals("mx.site.org", 'pass (i=1; dkim=fail) reason="; spf=fail" a=spf=fail') == ()


def test_traits_come_from_visible_markup():
    body = html('<a href="https://bit.ly/a"><img src="cid:1"></a><a href="https://salt.org/"></a>')
    assert read(body).views[0].traits == (
        "link-tld:ly",
        "link:bit.ly",
        "link:only-on-images",
        "link:shortener",
        "markup:attached-image",
        "markup:image",
    )
    assert "link:free-hosting" in read(link("https://a.pages.dev/")).views[0].traits
    assert read(part("https://bit.ly/a")).views[0].traits == ()


def test_every_visible_link_is_listed():
    body = html('<a href="mailto:a@shop.org">ask</a> or https://shop.org/a?b=1')
    assert read(body).links == ("mailto:a@shop.org", "https://shop.org/a?b=1")


def test_sender_traits_describe_its_form():
    traits = read(part("hello"), "From: WINNERS <qxzvbk77123@gmail.com>").traits
    assert set(traits) == {
        "from-tld:com",
        "from:freemail",
        "from:random-local-part",
        "from:digits-in-local-part",
        "from-name:capitals",
    }


@pytest.mark.parametrize("host", ["example.com", "mail.example.co.jp", "a.test", "a.invalid"])
def test_reserved_names_and_a_missing_subject_give_no_traits(host):
    message = read(link(f"https://{host}/{'a1' * 40}"), f"From: noreply@{host}")
    assert message.traits == message.views[0].traits == ()
