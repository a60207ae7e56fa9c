import io
import json
import re
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

import phylopower
from phylopower.analyses.kinds import KINDS
from phylopower.io.newick import write_newick
from phylopower.trees.birth_death import birth_death_tree
from tests.browser import steps
from tests.browser.steps import EXAMPLES, audit, download
from tests.processes import reaches, submit, upload
from tests.shared import shared

FINCHES = EXAMPLES / "geospiza.nwk", EXAMPLES / "geospiza_traits.csv"
MODELS = {"null": {"model": "BM"}, "alternative": {"model": "OU"}}


@pytest.fixture(scope="module")
def finches(server):
    return upload(server.api, *FINCHES)


@pytest.mark.parametrize("kind", KINDS)
def test_from_the_question_to_the_verdict(page, kind):
    example = json.loads((EXAMPLES / f"{kind}.json").read_text())
    page.goto("/")
    page.locator(".question").get_by_role("link", name=KINDS[kind].title, exact=True).click()
    if "tree" in example:
        steps.upload(page, *(EXAMPLES / example[k] for k in ("tree", "traits") if k in example))
        page.get_by_role("link", name="Continue").click()
    replicates = min(example.get("replicates", 100), 100)
    page.get_by_label("Replicates", exact=True).locator("visible=true").fill(str(replicates))
    result = steps.run(page)
    assert (result["kind"], result["spec"]["replicates"]) == (kind, replicates)
    expect(page.locator(".methods")).to_contain_text(str(result["seed"]))
    audit(page)


@pytest.mark.parametrize("kind", ["power_curve", "species_needed"])
def test_planning_without_any_data(page, kind):
    page.goto(f"/new/{kind}")
    page.get_by_role("link", name="Go on without data").click()
    page.get_by_label("Replicates").fill("100")
    assert steps.run(page)["data"] is None


def test_the_example_and_all_that_can_be_published_from_it(page, visit, tmp_path):
    page.goto("/")
    audit(page)
    page.get_by_role("button", name="Example: Compare two").click()
    result = steps.finished(page)
    audit(page)
    legend = page.locator("figure.plot").first.locator(".legendtext").all_text_contents()
    assert {"Under BM", "Under OU", "Observed", "Threshold", "AIC cutoff"} <= set(legend)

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


def test_a_figure_fills_a_widened_window_with_its_legend_above_it(page, server, finches):
    page.set_viewport_size({"width": 400, "height": 900})
    page.goto(submit(server.api, kind="compare", dataset=finches, trait="wingL", **MODELS))
    steps.finished(page)
    page.set_viewport_size({"width": 1280, "height": 900})
    page.wait_for_function("""() => {
        const box = (part) => document.querySelector(`.canvas ${part}`)?.getBoundingClientRect();
        const [legend, plot] = [box(".legend .bg"), box(".nsewdrag")];
        return legend && plot?.width > 700 && legend.bottom <= plot.top;
    }""")


def test_painting_the_anolis_regimes_by_clicking(page):
    page.goto("/data/new")
    steps.upload(
        page, shared("published/traits/anoles.nwk"), shared("published/traits/anoles_tips.csv")
    )
    steps.painter_of(page)
    page.get_by_label("Name of regime 1").fill("medium")
    clades = {"small": [["sc", "wa"], ["po"]], "large": [["bn", "la"]], "fourth": [["ga", "nu"]]}
    for number, (regime, clicks) in enumerate(clades.items(), 2):
        if number > 2:
            page.get_by_role("button", name="Add a regime").click()
        page.get_by_label(f"Name of regime {number}").fill(regime)
        for tips in clicks:
            steps.click_branch(page, *tips)
    steps.click_branch(page, "mg", "oc")
    page.get_by_role("button", name="Undo").click()
    page.get_by_label("Name of the painting").fill("OU.4")
    page.get_by_role("button", name="Save the painting").click()
    expect(page.get_by_role("list", name="Saved paintings")).to_contain_text("OU.4")

    page.get_by_role("link", name="Which model fits my trait?").click()
    page.get_by_label("Trait", exact=True).select_option("size")
    page.get_by_label("Transform").select_option("log")
    alternative = page.get_by_role("group", name="Alternative model")
    alternative.get_by_label("Root").select_option("stationary")
    alternative.get_by_label("Regimes").select_option("Saved: OU.4")
    page.get_by_label("Replicates").fill("100")
    fit = steps.run(page)["fits"][1]
    assert fit["log_likelihood"] == pytest.approx(26.690, abs=5e-4)
    assert fit["parameters"]["theta[fourth]"]["estimate"] == pytest.approx(2.967, abs=5e-3)


def test_a_whole_analysis_by_keyboard(page):
    def tab_to(control):
        for _ in range(60):
            if control.evaluate("(element) => element === document.activeElement"):
                return
            page.keyboard.press("Tab")
        pytest.fail(f"Tab never reaches {control}")

    def press(control):
        tab_to(control)
        page.keyboard.press("Enter")

    page.goto("/")
    press(page.get_by_role("link", name="Compare two trait models", exact=True))
    for label, path in zip(("Tree, pasted", "Trait table, pasted"), FINCHES, strict=True):
        tab_to(page.get_by_label(label))
        page.keyboard.insert_text(path.read_text())
    press(page.get_by_role("button", name="Read the files"))
    press(page.get_by_role("link", name="Continue"))
    press(page.get_by_role("button", name="Paint on the tree").last)
    steps.painter_of(page)
    audit(page)
    tab_to(page.get_by_role("application"))
    for key in ["ArrowRight"] * 5 + ["ArrowDown", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#viewer .status")).to_contain_text("pallida and pauper, 4 tips")
    press(page.get_by_role("button", name="Use this painting"))
    press(page.get_by_role("button", name="Run the analysis"))
    (clade,) = steps.finished(page)["spec"]["alternative"]["painting"]["clades"]
    assert clade["tips"] == ["pallida", "pauper"]


def test_an_error_stands_at_its_field_and_nothing_typed_is_lost(page, finches):
    page.refusals.append(422)
    page.goto(f"/new/compare?dataset={finches}")
    page.get_by_label("Trait", exact=True).select_option("beakD")
    page.get_by_text("Advanced options").click()
    level = page.get_by_label("Significance level")
    level.fill("0,05")
    page.get_by_text("Advanced options").click()
    page.get_by_role("button", name="Run the analysis").click()
    expect(level).to_be_focused()
    expect(level).to_have_accessible_description(re.compile("should be a valid number, not '0,05'"))
    audit(page)
    page.reload()
    expect(page.get_by_label("Trait", exact=True)).to_have_value("beakD")
    expect(level).to_have_value("0,05")
    level.fill("0.1")
    page.get_by_text("Copy as a command").click()
    expect(page.locator("[data-snippet=command] pre")).to_have_text(
        "phylopower compare geospiza.nwk geospiza_traits.csv "
        "--trait beakD --null BM --alternative OU --level 0.1"
    )


def test_several_traits_can_be_chosen_to_compare_across(page, finches):
    page.goto(f"/new/across_traits?dataset={finches}")
    for trait in ("wingL", "beakD"):
        page.get_by_role("group", name="Traits", exact=True).get_by_label(trait).check()
    page.get_by_label("Replicates").fill("100")
    assert steps.run(page)["spec"]["columns"] == ["wingL", "beakD"]


def test_a_painted_power_curve_asks_in_plain_words_for_its_parameter(page, server):
    page.goto(f"/new/power_curve?dataset={upload(server.api, FINCHES[0])}")
    parameter = page.get_by_role("textbox", name="Parameter", exact=True)
    expect(parameter).to_be_visible()
    expect(page.get_by_label("Transform")).to_have_count(0)  # there is no table
    page.get_by_role("button", name="Paint on the tree").last.click()
    steps.click_branch(page, "pallida", "pauper")
    page.get_by_role("button", name="Use this painting").click()
    expect(parameter).to_have_accessible_description(re.compile("Choose the 'parameter' of OU"))
    parameter.fill("theta[regime 2]")
    expect(parameter).not_to_have_attribute("aria-invalid", "true")


def test_lists_of_numbers_are_copied_as_read_and_a_decimal_comma_is_refused(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto("/new/shift_power")
    page.get_by_label("Subtree age", exact=True).fill("0,5")
    expect(page.get_by_role("alert")).to_contain_text("not '0,5'")
    page.get_by_label("Tips", exact=True).fill("50; 1,000")
    page.get_by_label("Asymmetry").fill("1,2.5,4")
    page.get_by_label("Subtree age", exact=True).fill("0.2 0.5")
    page.get_by_text("Copy as a spec").click()
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    spec = json.loads(page.evaluate("navigator.clipboard.readText()"))
    lists = [spec[key] for key in ("tips", "asymmetry", "subtree_age")]
    assert lists == [[50, 1000], [1, 2.5, 4], [0.2, 0.5]]


def test_watching_cancelling_and_changing_a_run(page, server, tmp_path):
    tree = birth_death_tree(np.random.default_rng(1), speciation=1, tips=2000)
    rows = (f"{name},{index % 17}\n" for index, name in enumerate(tree.tip_names))
    (tmp_path / "t.nwk").write_text(write_newick(tree))
    (tmp_path / "t.csv").write_text("species,size\n" + "".join(rows))
    dataset = upload(server.api, tmp_path / "t.nwk", tmp_path / "t.csv")
    spec = MODELS | {"replicates": 10**6, "seed": 7, "interval": "percentile"}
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


def test_the_workspace_searches_renames_and_deletes(page, server, finches):
    path = submit(
        server.api, kind="compare", dataset=finches, trait="wingL", name="Wings", **MODELS
    )
    reaches(server.api, path, seconds=600)
    page.goto("/workspace")
    audit(page)
    page.get_by_role("searchbox").fill("wings")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No data set matches")).to_be_visible()
    page.get_by_role("button", name="Rename Wings").click()
    page.get_by_role("textbox", name="New name").fill("Wings again")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Delete Wings again").click()
    page.get_by_role("button", name="Go back").click()
    assert server.api.get(path).json()["name"] == "Wings again"
    page.get_by_role("button", name="Delete Wings again").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No analysis matches")).to_be_visible()
    assert server.api.get(path).status_code == 404
