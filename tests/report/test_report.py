import json
import os
import re
import shutil
import subprocess
from html import escape, unescape

import numpy as np
import pytest
from matplotlib.figure import Figure

import rootlasso as rl
from rootlasso import report

NAMES = ["<b>x</b>", "$\\frac$ 价格 </title><script>", "a_very_long_name_" * 8]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X, kind = rng.normal(size=(80, 3)), rng.choice(["<i>one</i>", "two"], 80)
    y = X @ [3, -2, 1] + 4 * (kind == "two") + rng.normal(size=80)
    return dict(zip(NAMES, X.T, strict=True)) | {"kind": kind, "<u>y</u>": y}


@pytest.fixture(scope="module")
def model(table):
    return rl.TableModel("<u>y</u>", rl.SqrtLasso(delta=0.05, shift=0.1)).fit(table)


@pytest.fixture(scope="module")
def page(model, table):
    return report.render(model, table)


def new_axes():
    return Figure().add_subplot()


def test_the_page_leads_with_the_certificate_and_needs_nothing_else(model, page):
    sections = ["certificate", "coefficients", "bound", "costs", "path", "residuals", "assumptions"]
    assert re.findall(r' id="(\w+)"', page) == sections
    assert model.certificate_.statement in page
    assert all(address.startswith(("data:", "#")) for address in re.findall(r'(?:src|href)="([^"]*)', page))
    assert not re.search("<(b|i|u|script)>", page)


def test_plots_show_the_models_own_figures(model, table):
    estimator, certificate = model.estimator_, model.certificate_
    widths = [bar.get_width() for bar in report.plot_coefficients(model, new_axes()).patches]
    assert sorted(widths) == pytest.approx(sorted(estimator.coef_ * estimator.column_spreads_))
    assert sum(
        bar.get_width() for bar in report.plot_shift_costs(model, new_axes()).patches
    ) == pytest.approx(100)
    shifts, bounds = report.plot_bound(certificate, new_axes()).lines[0].get_data()
    assert bounds.tolist() == pytest.approx([certificate.bound_at(shift) for shift in shifts])
    assert report.plot_path(model, table, ax=new_axes()).lines[-1].get_xdata()[0] == estimator.delta_
    points = report.plot_residuals(model, table, ax=new_axes()).collections[0].get_offsets()
    np.testing.assert_allclose(points.sum(axis=1), table["<u>y</u>"])


def test_plots_take_bare_estimators(table):
    X, y = np.column_stack([table[name] for name in NAMES]), table["<u>y</u>"]
    estimator = rl.SqrtLasso(delta=0.05).fit(X, y)
    labels = report.plot_coefficients(estimator, new_axes()).get_yticklabels()
    assert [label.get_text() for label in labels] == ["x0", "x1", "x2"]
    assert len(report.plot_path(estimator, X, y, new_axes()).lines) == 4


def test_an_empty_model_of_a_constant_outcome_has_a_report(table, tmp_path):
    flat = table | {"<u>y</u>": np.full(80, 5.0)}
    report.write(rl.TableModel("<u>y</u>").fit(flat), flat, tmp_path / "page.html")
    assert "keeps 0 of 4 columns" in (tmp_path / "page.html").read_text(encoding="utf-8")


# The page allows no script, so a frame of a chosen width holds it, and is measured from outside.
FRAME = """<iframe style="width: {width}px; border: 0" srcdoc="{page}" onload="
  const page = this.contentDocument, images = [...page.images];
  document.getElementById('{id}').textContent = JSON.stringify({{
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    drawn: images.filter(image => image.naturalWidth && image.width >= 300).length,
    markup: page.querySelectorAll('b, i, u, script').length,
    cells: [...page.querySelectorAll('td')].map(cell => cell.textContent),
    top: page.querySelector('.statement').getBoundingClientRect().top,
  }})"></iframe>"""


def test_a_browser_shows_names_as_text_at_phone_and_desktop_widths(page, tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("needs chromium")
    frames = [
        f'<pre id="w{width}"></pre>' + FRAME.format(width=width, page=escape(page), id=f"w{width}")
        for width in (360, 1200)
    ]
    (tmp_path / "frames.html").write_text('<meta charset="utf-8">' + "".join(frames), encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom"
    flags += " --no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    command = [
        browser,
        *flags.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        (tmp_path / "frames.html").as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=80, check=True).stdout
    phone, desktop = (json.loads(unescape(seen)) for seen in re.findall(r'<pre id="w\d+">(.*?)</pre>', dom))
    for seen in (phone, desktop):
        assert (seen["overflow"], seen["drawn"], seen["markup"]) == (0, 5, 0)
        assert set(NAMES) <= set(seen["cells"])
        assert seen["top"] < 150
