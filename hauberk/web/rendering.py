"""Templates, and the notice that a page shows once after a form was sent."""

from dataclasses import astuple
from datetime import datetime
from functools import cache
from typing import Any
from urllib.parse import quote, unquote, urlencode

import regex
from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from gateway.scoring.calibration import SPAM_THRESHOLD
from hauberk.web.access import form_secret, local_path
from hauberk.web.charts import ACTION_NAMES

_NOTICE_COOKIE = "hauberk_notice"
_LONGEST_NOTICE = 400  # characters, of which a cookie holds no more when they are Chinese
# What shows nothing or reorders its neighbours. The joiners inside an emoji are honest.
_UNSEEN = regex.compile(
    r"((?<![\p{Emoji}\uFE0F])[\u200D\uFE0F]"
    r"|(?![\n\t\r\u200D\uFE0F])[\p{Cc}\p{Cf}\p{Cs}\p{Default_Ignorable_Code_Point}])"
)


def page(request: Request, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    token = getattr(request.state, "token", None)
    kind, _, notice = unquote(request.cookies.get(_NOTICE_COOKIE, "")).partition(" ")

    def here(**changes: object) -> str:
        """This page's address with some parameters changed."""
        given = {**request.query_params, **changes}
        return f"{request.url.path}?{urlencode({k: v for k, v in given.items() if v})}"

    html = (
        _templates()
        .get_template(template)
        .render(
            path=request.url.path,
            here=here,
            user=token if token and token.may("read") else None,
            is_admin=bool(token and token.may("admin")),
            csrf=Markup('<input type="hidden" name="csrf" value="{}">').format(
                form_secret(request)
            ),
            notice=notice,
            notice_failed=kind == "failed",
            **context,
        )
    )
    response = HTMLResponse(html, status)
    if notice:
        response.delete_cookie(_NOTICE_COOKIE)
    return response


def go(path: str, notice: str, *, failed: bool = False) -> RedirectResponse:
    response = RedirectResponse(path, 303)
    text = f"{'failed' if failed else 'done'} {notice[:_LONGEST_NOTICE]}"
    response.set_cookie(_NOTICE_COOKIE, quote(text, safe=""), max_age=30, httponly=True)
    return response


def go_back(request: Request, notice: str, *, failed: bool = False) -> RedirectResponse:
    return go(local_path(request.headers.get("Referer", "")), notice, failed=failed)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _revealed(text: str) -> Markup:
    pieces = _UNSEEN.split(text)
    pieces[1::2] = [
        Markup('<span class="unseen">U+{:04X}</span>').format(ord(each)) for each in pieces[1::2]
    ]
    return Markup().join(pieces)


def _sentence(text: str) -> Markup:
    """An error's text, which is written to follow "hauberk: " and puts commands in backticks."""
    first = text.partition(" ")[0]
    text = (text[:1].upper() + text[1:] if first.isalpha() else text).rstrip(".") + "."
    pieces = [_revealed(each) for each in text.split("`")]
    pieces[1::2] = [Markup("<code>{}</code>").format(each) for each in pieces[1::2]]
    return Markup().join(pieces)


def _moment(when: datetime | str, seconds: bool = False) -> Markup:
    local = (datetime.fromisoformat(when) if isinstance(when, str) else when).astimezone()
    exact = f"{local:%Y-%m-%d %H:%M:%S %Z}"
    shown = exact if seconds else f"{local.day} {local:%b %H:%M}"
    return Markup('<time datetime="{}" title="{}">{}</time>').format(
        local.isoformat(), exact, shown
    )


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("hauberk.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"threshold": SPAM_THRESHOLD, "action_names": ACTION_NAMES}
    environment.filters |= {
        "revealed": _revealed,
        # For any text from outside. Isolated, so that its direction stays its own.
        "foreign": lambda text: Markup("<bdi>{}</bdi>").format(_revealed(text)),
        "sentence": _sentence,
        "moment": _moment,
        "astuple": astuple,
        "zip": zip,
        "counted": counted,
        "number": "{:,}".format,
        "percent": "{:.1%}".format,
        # Rounded down, so that 4.96 does not pass for the threshold.
        "points": lambda score: f"{score * 10 // 1 / 10:.1f}",
    }
    return environment
