import pytest

from tests.support.mime import html, read, texts


def styled(style, tag="span"):
    return f'<{tag} style="{style}">salt</{tag}>'


def ruled(css, element='<span class="x">salt</span>'):
    return f"<style>{css}</style>{element}"


HIDDEN = [
    styled("display:none"),
    styled("DISPLAY : NONE !important; display:inline"),
    styled(r"displ\61y:/* no */none"),
    styled("visibility:hidden"),
    styled("opacity:0"),
    styled("opacity:1%"),
    styled("font-size:0"),
    styled("font-size:1px"),
    styled("font-size:.1em"),
    styled("font:0/0 a"),
    styled("font:bold 1px Arial"),
    styled("color:#fff"),
    styled("color:#fefefd"),
    styled("color:transparent"),
    styled("color:rgba(0,0,0,0)"),
    styled("color:hsl(0 0% 100%)"),
    styled("color:navy;background:#000080"),
    styled("background-color:black"),
    styled("position:absolute;left:-9999px"),
    styled("position:absolute;clip:rect(0,0,0,0)"),
    styled("display:inline-block;width:0;overflow:hidden"),
    styled("max-height:0;overflow:hidden", "div"),
    styled("text-indent:-9999px", "div"),
    styled("margin:0 0 0 -9999px", "div"),
    styled("transform:scale(0)", "div"),
    "<span hidden>salt</span>",
    '<font color="white">salt</font>',
    '<font color="ffffff">salt</font>',
    '<span style="color:white"><b><i>salt</i></b></span>',
    '<span style="font-size:0"><b style="font-size:2em">salt</b></span>',
    '<span style="opacity:0"><b style="opacity:1">salt</b></span>',
    '<div style="display:none"><p style="display:block">salt</p></div>',
    '<div hidden><a href="https://salt.org/">salt</a><img alt="salt" src="x"></div>',
    "<template><p>salt</p></template>",
    "<!-- salt -->",
    "<script>salt</script>",
    "<title>salt</title>",
    ruled(".x{display:none}"),
    ruled("<!-- /* } */ b, span.x { font-size: 0 } -->"),
    ruled("@import 'a'; @media screen {.x{display:none}}"),
    ruled("@media (min-width:1px){.x{display:none}}"),
    ruled("#y{display:none} .x{display:inline}", '<span class="x" id="y">salt</span>'),
    ruled(".x{display:none!important}", '<span class="x" style="display:inline">salt</span>'),
    ruled(".x b{display:none}", '<span class="x"><i><b>salt</b></i></span>'),
    ruled(".x > b{display:none}", '<span class="x"><b>salt</b></span>'),
    ruled("[data-a='1']{display:none}", '<span data-a="1">salt</span>'),
    '<span class="x">salt</span><style>.x{display:none}</style>',
]

SHOWN = [
    styled("display:nonee"),
    styled("display:none;display:inline"),
    styled("display\u00a0:none"),
    styled("x-display:none"),
    styled("font-family:'a;display:none;'"),
    styled("background:url(a;display:none;)"),
    styled("/*display:none*/"),
    styled("font: 400 1rem/1.5 Arial"),
    styled("font:0"),
    styled("font-size:-1px"),
    styled("height:0;overflow:hidden"),
    styled("height:0", "div"),
    styled("height:0;min-height:20px;overflow:hidden", "div"),
    styled("height:0;padding-bottom:50%;overflow:hidden", "div"),
    styled("left:-9999px"),
    styled("text-indent:-9999px"),
    styled("color:white;background:#06c"),
    styled("color:#999"),
    '<span aria-hidden="true" class="hidden">salt</span>',
    '<span hidden style="display:inline">salt</span>',
    '<div style="font-size:0"><span style="font-size:14px">salt</span></div>',
    '<div style="visibility:hidden"><span style="visibility:visible">salt</span></div>',
    '<div style="color:white"><a href="https://example.org/">salt</a></div>',
    '<table bgcolor="#000"><tr><td><font color="#fff">salt</font></td></tr></table>',
    '<font size="1">salt</font>',
    ruled(".X{display:none}"),
    ruled(".y .x{display:none}"),
    ruled(".x{display:none} .x{display:inline}"),
    ruled(".x{display:none}", '<span class="x" style="display:inline">salt</span>'),
    ruled(".x > b{display:none}", '<span class="x"><i><b>salt</b></i></span>'),
    '<!-- <style>.x{display:none}</style> --><span class="x">salt</span>',
    "</body></html>salt",
    "<svg><title/></svg>salt",
    "<div>" * 1000 + "salt",
]

DOUBTFUL = [
    styled("mso-hide:all"),
    styled("font-size:calc(0px)"),
    styled("font-size:1"),
    styled("font-size:5px"),
    styled("display:var(--a)"),
    styled("color:white;background:url(a.png)"),
    styled("color:white;text-shadow:0 0 1px black"),
    ruled("@media print{.x{display:none}}"),
    ruled("@supports (a:b){.x{display:none}}"),
    ruled(".x{display:none} @media (max-width:600px){.x{display:block!important}}"),
    ruled(".x:nth-child(2){display:none}"),
    ruled("i + .x{display:none}"),
    ruled(".x, b:nonsense{display:none}"),
    ruled("a{};.x{display:none}"),
    ruled(".x:after{content:'salt'}", '<span class="x"></span>'),
    '<style media="print">.x{display:none}</style><span class="x">salt</span>',
    "<!--[if mso]><p>salt</p><![endif]-->",
    '<img src="a.png" alt="salt">',
    "<noscript>salt</noscript>",
    "<xml>salt</xml>",
    '<div style="font-size:0"><table><tr><td>salt</td></tr></table></div>',
    # Browsers end the hiding element before the word, and libxml2 does not.
    "<table hidden>salt</table>",
    "<table hidden><b>salt</b></table>",
    "<td hidden>salt</td>",
    "<table><tr><td><div hidden><td>salt</td></div></td></tr></table>",
    "<p hidden><span><div>salt</div></span></p>",
    "<ul><li hidden><span><li>salt</li></span></li></ul>",
    "<b hidden><div></b>salt</div>",
    "<wbr hidden>salt</wbr>",
    "<svg><style></svg>salt</style>",
    "<svg></svg><title/>salt",
]


@pytest.mark.parametrize("markup", HIDDEN)
def test_hidden_text_leaves_no_trace_and_splits_no_word(markup):
    assert read(html(f"<div>Via{markup}gra</div>")).views == read(html("<div>Viagra</div>")).views


@pytest.mark.parametrize("markup", SHOWN, ids=lambda markup: markup[:80])
def test_text_that_clients_show_is_in_every_view(markup):
    message = read(html(f"<div>offer</div>{markup}"))
    assert [view.text for view in message.views] == ["offer\nsalt"]


@pytest.mark.parametrize("markup", DOUBTFUL)
def test_text_that_only_some_clients_show_neither_escapes_nor_helps(markup):
    assert set(texts(html(f"<div>offer</div>{markup}"))) == {"offer", "offer\nsalt"}


@pytest.mark.parametrize("opening", ["<title/>", "<div hidden />", '<div style="display:none" />'])
def test_a_self_closed_tag_stays_open(opening):
    assert texts(html(f"<p>offer</p>{opening}salt")) == ["offer"]


def test_blocks_break_lines_and_inline_tags_do_not():
    markup = "<h1>One</h1>t<b>w</b>o<br>three\n &amp; <table><tr><td>four</td><td>five</td></table>"
    assert texts(html(markup)) == ["One\ntwo\nthree &\nfour five"]


def test_zero_size_wrappers_keep_their_columns_apart():
    column = '<div style="font-size:0"><span style="font-size:14px">{}</span></div>'
    assert texts(html(column.format("left") + column.format("right"))) == ["left\nright"]


def test_a_newsletter_with_the_usual_tricks_raises_no_signal():
    message = read(
        html(
            "<style>.phone{display:none} @media (max-width:600px){.phone{display:block}}"
            "@media (prefers-color-scheme:dark){body{background:#111} p{color:#fff}}</style>"
            f'<div style="display:none">Our spring range{"&zwnj;&nbsp;" * 400}</div>'
            "<!--[if mso]><xml><o:a>Word</o:a></xml><table><tr><td><![endif]-->"
            '<p>New in store</p><p class="phone">Tap here</p>'
        )
    )
    assert [view.text for view in message.views] == ["New in store", "New in store\nTap here"]
    assert message.hidden.startswith("Our spring range")
    assert message.signals == ()


@pytest.mark.parametrize("hiding", ["<div hidden>", "<title/>"])
def test_a_mass_of_hidden_text_is_a_signal(hiding):
    assert read(html(f"offer{hiding}{'minutes ' * 100}")).signals == ("much-hidden-text",)


def test_words_cannot_pass_for_an_embedded_image():
    words = "cheap pills for you " * 20
    assert words.strip() in texts(html(f'src="data:image/png;base64,{words}"'))[0]
