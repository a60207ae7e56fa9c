import io
import re
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

import phylopower
from phylopower.io.trees.newick import write_newick
from phylopower.trees.birth_death import birth_death_tree
from tests.browser import steps
from tests.browser.steps import audit, download
from tests.checkout import FINCHES
from tests.processes import submit, upload
from tests.trait_cases import PAIR


def test_the_example_and_all_that_can_be_published_from_it(page, visit, tmp_path):
    page.goto("/")
    audit(page)
    page.get_by_role("button", name="Example: Compare two").click()
    result = steps.finished(page)
    audit(page)
    legend = page.locator("figure.plot").first.locator(".legendtext").all_text_contents()
    assert {"Under BM", "Under OU", "Observed", "Threshold", "AIC cutoff"} <= set(legend)
    page.get_by_role("button", name="half-life").first.click()
    expect(page.get_by_text("halfway to the optimum")).to_be_visible()

    def saved(role, name):
        return download(page, page.get_by_role(role, name=name).first)

    name, svg = saved("button", "figure as SVG")
    assert name == "figure-1.svg"
    assert b"Observed" in svg
    assert saved("button", "figure as PNG")[1].startswith(b"\x89PNG")
    assert f"δ,{result['delta']:.2f}" in saved("button", "table as CSV")[1].decode()
    assert b"@article{boettiger2012," in saved("button", "BibTeX")[1]
    assert b"Evolution 66:2240" in saved("button", "References as text")[1]
    assert len(saved("link", "Replicates")[1].splitlines()) > 2000
    assert saved("link", "The tree as analysed")[1].count(b",") == 12

    zipfile.ZipFile(io.BytesIO(saved("link", "Bundle")[1])).extractall(tmp_path)
    again = phylopower.run(tmp_path / "spec.json").to_dict()
    assert again | {"spec": None} == result | {"spec": None}

    (tmp_path / "report.html").write_bytes(saved("link", "Report")[1])
    offline = visit(tmp_path.as_uri())
    offline.goto((tmp_path / "report.html").as_uri())
    expect(offline.locator(".answer")).to_have_text(page.locator(".answer").inner_text())
    steps.drawn(offline)
    assert download(offline, offline.get_by_role("button", name="as SVG").first)[1].startswith(
        b"<svg"
    )

    page.get_by_role("button", name="Try other models too").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Try other models too (after")
    assert steps.finished(page)["kind"] == "model_set"


def test_a_figure_fills_a_widened_window_with_its_legend_above_it(page, server, finches):
    page.set_viewport_size({"width": 400, "height": 900})
    page.goto(submit(server.api, kind="compare", dataset=finches, trait="wingL", **PAIR))
    steps.finished(page)
    page.set_viewport_size({"width": 1280, "height": 900})
    page.wait_for_function("""() => {
        const box = (part) => document.querySelector(`.canvas ${part}`)?.getBoundingClientRect();
        const [legend, plot] = [box(".legend .bg"), box(".nsewdrag")];
        return legend && plot?.width > 700 && legend.bottom <= plot.top;
    }""")


def test_watching_cancelling_and_changing_a_run(page, server, tmp_path):
    tree = birth_death_tree(np.random.default_rng(1), speciation=1, tips=2000)
    rows = (f"{name},{index % 17}\n" for index, name in enumerate(tree.tip_names))
    (tmp_path / "t.nwk").write_text(write_newick(tree))
    (tmp_path / "t.csv").write_text("species,size\n" + "".join(rows))
    dataset = upload(server.api, tmp_path / "t.nwk", tmp_path / "t.csv")
    spec = PAIR | {"replicates": 10**6, "seed": 7, "interval": "percentile"}
    page.goto(submit(server.api, kind="compare", dataset=dataset, **spec))
    expect(page.locator("#preview .bars").first).to_be_visible(timeout=steps.COMPILING)
    expect(page.locator("#progress")).to_contain_text(re.compile(r"\d% done\s+Time left"))
    total = "(plot) => [...plot.data[0].y, ...plot.data[1].y].reduce((a, b) => a + b)"
    plot = page.locator("#preview .canvas").first.element_handle()
    page.wait_for_function(
        f"([plot, first]) => ({total})(plot) > first", arg=[plot, plot.evaluate(total)]
    )
    audit(page)
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("was cancelled")).to_be_visible()
    audit(page)

    page.get_by_role("link", name="Change the settings").click()
    page.get_by_label("Replicates").fill("100")
    first = steps.run(page)
    assert (first["seed"], first["spec"]["interval"]) == (7, "percentile")
    page.get_by_label("More replicates").fill("50")
    with page.expect_navigation():
        page.get_by_role("button", name="Add replicates").click()
    assert steps.finished(page)["spec"]["replicates"] == 150


def test_a_failed_analysis_says_why_and_offers_its_form(serve, visit):
    server = serve(toy=True, workers=1, warm_up=False)
    page = visit(server.url)
    page.goto(submit(server.api, kind="toy", fault="late", dataset=upload(server.api, *FINCHES)))
    expect(page.locator(".problem")).to_contain_text("The toy cannot go on.")
    audit(page)
    page.get_by_role("link", name="Change the settings").click()
    expect(page.get_by_text("Estimated time:")).to_be_visible()


@pytest.mark.slow
def test_an_analysis_says_that_it_waits_for_the_compiler(serve, visit, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    page = visit(serve(warm_up=False).url)
    page.goto("/")
    page.locator("[data-call='POST /examples/shift_test']").click()
    expect(page.locator("#progress")).to_contain_text("Compiling the code", timeout=steps.COMPILING)
    expect(page.locator("#progress")).not_to_contain_text("Time left")
