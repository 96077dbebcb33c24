import pytest

from tests.support.hiding import DOUBTFUL, HIDDEN, SHOWN
from tests.support.mime import html, read, texts


@pytest.mark.parametrize("markup", HIDDEN)
def test_hidden_text_leaves_no_trace_and_splits_no_word(markup):
    assert read(html(f"<div>Via{markup}gra</div>")).views == read(html("<div>Viagra</div>")).views


@pytest.mark.parametrize("markup", SHOWN, ids=lambda markup: markup[:80])
def test_text_that_clients_show_is_in_every_view(markup):
    message = read(html(f"<div>offer</div>{markup}"))
    assert [view.text for view in message.views] == ["offer\nsalt"]


@pytest.mark.parametrize("markup", DOUBTFUL, ids=lambda markup: markup[-80:])
def test_text_that_only_some_clients_show_neither_escapes_nor_helps(markup):
    assert set(texts(html(f"<div>offer</div>{markup}"))) == {"offer", "offer\nsalt"}


@pytest.mark.parametrize(
    "opening", ["<title/>", "<svg></svg><title/>", "<div hidden />", '<div style="display:none" />']
)
def test_a_self_closed_tag_stays_open(opening):
    assert texts(html(f"<p>offer</p>{opening}salt")) == ["offer"]


@pytest.mark.parametrize("splitter", ["\0", "</body>"])
def test_a_broken_comment_hides_nothing(splitter):
    assert "offer" in texts(html(f"<p><{splitter}!-- offer --></p>"))[0]


@pytest.mark.parametrize("style", ["position:absolute;left:-9999px", "zoom:.01"])
def test_text_that_may_be_hidden_leaves_a_word_whole_in_some_view(style):
    assert "Viagra" in texts(html(f'Via<span style="{style}">salt</span>gra'))


@pytest.mark.parametrize("body", ["link=white", "link=white bgcolor=#0000ee text=white"])
def test_the_colour_that_a_body_gives_its_links_is_doubtful(body):
    assert set(texts(html(f'<body {body}>offer <a href="x">salt</a>'))) == {"offer", "offer salt"}


@pytest.mark.parametrize(
    "tag", ["bdo dir=RTL", 'b style="unicode-bidi:bidi-override;direction:rtl"']
)
def test_text_that_markup_turns_round_is_read_both_ways(tag):
    assert texts(html(f"<p><{tag}>reffo</p>now")) == ["\u202ereffo\u202c\nnow", "reffo\nnow"]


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
