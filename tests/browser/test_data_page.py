from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.samples import TRAITS, TREE
from tests.browser.steps import audit, paste


def drop(page, *named_texts):
    files = page.evaluate_handle(
        """(files) => {
            const transfer = new DataTransfer();
            for (const [name, text] of files) transfer.items.add(new File([text], name));
            return transfer;
        }""",
        named_texts,
    )
    page.dispatch_event("h1", "drop", {"dataTransfer": files})


def test_a_table_dropped_on_a_data_set_is_taken_in_view_and_its_states_get_a_key(page):
    paste(page, TREE)
    drop(page, ["diets.csv", "species,diet\nalpha,seeds\nbeta,<b>fruit\ngamma,seeds\n"])
    expect(page.get_by_role("button", name="Read the files")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#viewer .key")).to_have_text("diet: <b>fruit seeds")
    # With no measurement, fitting a trait model is not the next step.
    expect(page.get_by_label("Analyse these data").locator(".primary")).to_have_count(0)


def test_dropped_files_are_sorted_and_a_misspelt_name_is_settled(page):
    page.goto("/data/new")
    audit(page)
    drop(page, ["sizes.txt", TRAITS], ["tree.txt", TREE])
    expect(page.locator("#file-tree")).to_have_value("C:\\fakepath\\tree.txt")
    steps.read_files(page)
    expect(page.locator(".lead")).to_contain_text("8 tips, 7 with a row")
    expect(page.get_by_text("Possible matches")).to_have_count(0)  # the form lists them
    audit(page)
    page.get_by_label("Delta mayor is Delta_major").check()
    page.get_by_role("button", name="Match the ticked names").click()
    expect(page.locator(".lead")).to_contain_text("8 tips, 8 with a row")


def test_a_burn_in_and_a_repair_are_settled_on_the_page(page):
    paste(page, f"{TREE}\n{TREE.replace(':0.5', ':-0.5')}")
    page.get_by_label("Burn-in").fill("1")
    page.get_by_role("button", name="Read again").click()
    expect(page.locator(".problem")).to_contain_text("negative")
    page.get_by_label("Negative lengths").select_option("collapse")
    page.get_by_role("button", name="Read again").click()
    expect(page.get_by_role("application")).to_be_visible()
    expect(page.locator(".lead")).to_contain_text("in tree 2 of 2")


def test_a_cut_off_tree_is_explained_and_can_be_replaced(page):
    paste(page, TREE[:30], TRAITS)
    expect(page.locator(".problem")).to_contain_text("cut off")
    page.get_by_label("Tree, pasted").fill(TREE)
    page.get_by_role("button", name="Read the files").click()
    expect(page.locator(".lead")).to_contain_text("8 tips, 7 with a row")
