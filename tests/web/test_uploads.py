import pytest

from tests.support.models import mail

TEXT = "恭喜您中奖了，请回复领取"


@pytest.mark.parametrize("kind", ["table", "spam", "ham"])
async def test_an_upload_cannot_have_the_server_read_another_file(console, tmp_path, kind):
    private = tmp_path / "private.eml"
    private.write_bytes(mail("not for the uploader"))
    index = f"spam {private}\nham ../../private.eml\n"
    response = await console.program("learn").post(f"/v1/learn/{kind}", content=index)
    assert response.status_code == 400
    browser = await console.browser()
    form = browser.csrf | {"kind": kind if kind == "table" else f"mail-{kind}"}
    response = await browser.post("/labels/upload", data=form, files={"files": ("index", index)})
    assert response.status_code == 400
    assert (await console.get("/labels"))["total"] == 0


async def test_texts_and_tables_in_another_encoding_can_be_uploaded(console):
    await console.api.post("/v1/learn/spam?channel=sms&encoding=gbk", content=TEXT.encode("gbk"))
    browser = await console.browser()
    form = browser.csrf | {"kind": "table", "encoding": "cp1252"}
    table = "label,text\nspam,Win £100\n".encode("cp1252")
    await browser.post("/labels/upload", data=form, files={"files": ("spam.csv", table)})
    found = (await console.get("/labels"))["labels"]
    assert [each["subject"] for each in found] == ["Win £100", TEXT]


@pytest.mark.parametrize(
    ("kind", "content", "advice"),
    [
        ("sms-spam", TEXT.encode("gbk"), "Name its encoding: "),
        ("mail-spam", b"just a line", "Upload it as SMS"),
        ("sms-spam", b"label,text\nspam,Win\nham,Hello\n", "upload it as a table"),
        ("table", b"one line\nanother line\n", "as ham or spam"),
    ],
)
async def test_a_refusal_names_the_file_and_gives_no_advice_for_a_shell(
    console, kind, content, advice
):
    browser = await console.browser()
    browser.headers["Accept"] = "application/json"
    response = await browser.post(
        "/labels/upload", data=browser.csrf | {"kind": kind}, files={"files": ("my.csv", content)}
    )
    error = response.json()["error"]
    assert "my.csv" in error and advice in error
    assert "--" not in error and "upload-" not in error
