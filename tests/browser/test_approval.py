"""The approval form, while its plan changes under it."""

import pytest
from playwright.sync_api import expect

from tests.chromium import assert_accessible, sign_in
from tests.seeded_site import seeded_site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with seeded_site(tmp_path_factory.mktemp("site"), clusters=60, scopes=4, days=1, held=30) as server:
        yield server


@pytest.fixture
def page(site, page):
    page.add_init_script("setInterval(() => document.body?.dispatchEvent(new Event('poll-now')), 500)")
    sign_in(page, site.url)
    page.goto(f"{site.url}/prune/")
    return page


def fill_in(page, ticks):
    for index in range(ticks):
        page.get_by_role("checkbox").nth(index).check()
    page.get_by_label("Reason for approving").fill("retired")
    page.get_by_label(f"Type remove {ticks} to confirm").fill(f"remove {ticks}")


def test_a_selection_is_approved_and_withdrawn(page):
    fill_in(page, 2)
    assert_accessible(page)
    page.get_by_role("button", name="Approve removals").click()
    expect(page.get_by_text("Approved 2 removals")).to_be_visible()
    page.get_by_label("State").select_option("approved")
    expect(page.locator(".removal")).to_have_count(2)
    page.get_by_role("button", name="Withdraw the approval of").first.click()
    expect(page.get_by_text("Withdrew the approval of 1 removal")).to_be_visible()


def test_an_untouched_form_keeps_its_plan_and_its_list(site, page):
    plan, listed = page.locator("#approval [name=plan]"), page.locator(".removal strong a")
    before = plan.input_value(), listed.all_inner_texts()
    other = page.context.new_page()
    other.goto(f"{site.url}/prune/")
    fill_in(other, 1)
    other.get_by_role("button", name="Approve removals").click()
    page.bring_to_front()

    expect(page.get_by_role("alert").filter(has_text="out of date")).to_contain_text("operator already approved")
    assert (plan.input_value(), listed.all_inner_texts()) == before
    expect(page.get_by_role("button", name="Approve removals")).to_have_count(0)
    with page.expect_response(lambda response: "kind=membership" in response.url):
        page.get_by_label("Kind").select_option("membership")
    expect(page.get_by_role("checkbox")).to_have_count(0)
    expect(plan).to_have_value(before[0])
    page.get_by_role("link", name="Load the new plan").first.click()
    expect(plan).not_to_have_value(before[0])


def send_twice(page, second_reason):
    """The first reaches the server, and the second overtakes its answer."""
    script = """async (reason) => {
        const form = document.getElementById("approval");
        await fetch(form.action, { method: "POST", body: new FormData(form), redirect: "manual" });
        form.elements.reason.value = reason;
        form.submit();
    }"""
    page.evaluate(script, second_reason)


def test_a_second_click_gets_the_answer_to_the_first(page):
    fill_in(page, 1)
    send_twice(page, "retired")
    expect(page.get_by_text("Approved 1 removal")).to_have_count(1)


def test_another_approval_of_the_same_removal_is_told_who_approved(page, console_errors):
    fill_in(page, 1)
    send_twice(page, "scrapped")
    expect(page.get_by_text("This request approved nothing")).to_be_visible()
    expect(page.get_by_text("operator already approved 1 removal")).to_be_visible()
    assert "400" in console_errors.pop()
