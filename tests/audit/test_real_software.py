"""Audits of real programs that start quickly. The benchmarks have the slow ones too."""

import pytest
from real_sites import dokuwiki, hugo
from real_sites.truth import mistakes

import botstance

QUICK = ("hugo, as it comes", "dokuwiki, namespace closed by ACL")


def setups(kind, *programs):
    for software in programs:
        for setup in getattr(software, kind):
            name = f"{software.__name__.split('.')[-1]}, {setup}"
            marks = () if name in QUICK else pytest.mark.sweep
            yield pytest.param(software, setup, id=name, marks=marks)


@pytest.mark.parametrize(("software", "setup"), [*setups("SOUND", hugo, dokuwiki)])
def test_sound_site_raises_no_alarm(software, setup, tmp_path):
    with software.serve(tmp_path, setup) as site:
        assert site.is_sound
        assert list(mistakes(site, botstance.run_audit(site.url))) == []


@pytest.mark.parametrize(("software", "setup"), [*setups("BROKEN", hugo, dokuwiki)])
def test_site_broken_by_its_own_settings_shows_the_true_loss(software, setup, tmp_path):
    with software.serve(tmp_path, setup) as site:
        assert not site.is_sound
        assert list(mistakes(site, botstance.run_audit(site.url))) == []
