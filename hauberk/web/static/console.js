// Conveniences only: every page and form works without them.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function showBusy(button) {
  button.textContent = button.dataset.busy;
  button.disabled = true;
}

document.addEventListener("submit", (event) => {
  const wishes = event.submitter?.dataset ?? {};
  if (wishes.confirm && !confirm(wishes.confirm)) event.preventDefault();
  else if (wishes.busy) showBusy(event.submitter);
});

// Buttons that act on chosen rows wait until there are some.
for (const master of all("[data-choose-all]")) {
  const boxes = all("input[form=chosen]");
  const update = () => {
    const chosen = boxes.filter((box) => box.checked).length;
    master.checked = chosen === boxes.length;
    master.indeterminate = chosen > 0 && !master.checked;
    for (const button of all("#chosen button")) button.disabled = chosen === 0;
  };
  master.addEventListener("change", () => {
    for (const box of boxes) box.checked = master.checked;
    update();
  });
  for (const box of boxes) box.addEventListener("change", update);
  addEventListener("pageshow", update);
}

for (const input of all("[data-most-bytes]")) {
  input.addEventListener("change", () => {
    const size = [...input.files].reduce((sum, file) => sum + file.size, 0);
    const fits = size < Number(input.dataset.mostBytes) && input.files.length <= 1000;
    input.setCustomValidity(fits ? "" : "This is too much for one upload.");
  });
}

// A running job's progress. At its end the page is loaded again, to show the result.
for (const panel of all("[data-job]")) {
  const look = async () => {
    const response = await fetch(`/v1/jobs/${panel.dataset.job}`).catch(() => null);
    if (response && response.status < 500) {
      const job = await response.json();
      if (job.state !== "running") return location.reload();
      panel.querySelector("progress").value = job.progress;
      panel.querySelector("[data-stage]").textContent = job.cancel ? "Stopping" : job.stage;
    }
    setTimeout(look, 700);
  };
  look();
}

// A slow form sends itself, and its part of the answer takes its place.
for (const form of all("form[data-fill]")) {
  const button = form.querySelector("button");
  const label = button.textContent;
  showBusy(button);
  fetch(form.action, { method: "POST", body: new FormData(form) })
    .then(async (response) => {
      const answer = new DOMParser().parseFromString(await response.text(), "text/html");
      const part = document.adoptNode(answer.getElementById(form.dataset.fill));
      document.getElementById(form.dataset.fill).replaceWith(part);
    })
    .catch(() => Object.assign(button, { textContent: label, disabled: false }));
}

for (const link of all("a[data-follow]")) location.replace(link.href);
for (const part of all("[data-reload]")) setTimeout(() => location.reload(), 1000 * part.dataset.reload);
