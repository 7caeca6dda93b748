"""The page of `patterns`."""

import re

from report.made_up import MARKUP, patterns_page


def test_each_date_stands_under_its_weekday_with_its_pattern():
    months = re.findall(r"<h4>(.*?)</h4>.*?--first:(\d)(.*?)</figure>", patterns_page(), re.S)
    assert [month[:2] for month in months[:2]] == [("January 2024", "1"), ("February 2024", "4")]
    dates = [re.findall(r'title="(.*?)">', month[2]) for month in months]
    assert list(map(len, dates)) == [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
    assert dates[0][:5] == ["Pattern 0", "Pattern 1", "No valid day", "Unusual", "Pattern 0"]


def test_the_kw_between_the_heaviest_and_the_lightest_pattern_is_told():
    page = patterns_page().replace("&nbsp;", " ")
    assert "<b>23.0 kW</b> more than the lightest on average, and 46.0 kW more at 23:00" in page
    assert "all of one kind" in patterns_page(patterns=1)


def test_a_long_record_shows_its_last_two_years():
    page = patterns_page(days=1096)
    assert page.count('class="month"') == 24
    assert "January 2025" in page
    assert "12 earlier months" in page


def test_an_id_stays_text():
    assert "<img" not in patterns_page(MARKUP)
