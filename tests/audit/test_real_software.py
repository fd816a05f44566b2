"""Audits of real programs that start quickly. The benchmarks have the slow ones too."""

import pytest
from real_sites import dokuwiki, hugo, python_manual
from real_sites.truth import mistakes

import botstance


def setups(kind, *programs):
    return [
        pytest.param(software, setup, id=f"{software.__name__.split('.')[-1]}, {setup}")
        for software in programs
        for setup in getattr(software, kind)
    ]


@pytest.mark.parametrize(("software", "setup"), setups("SOUND", hugo, dokuwiki, python_manual))
def test_sound_site_raises_no_alarm(software, setup, tmp_path):
    with software.serve(tmp_path, setup) as site:
        assert site.is_sound
        assert list(mistakes(site, botstance.run_audit(site.url))) == []


@pytest.mark.parametrize(("software", "setup"), setups("BROKEN", hugo, dokuwiki))
def test_site_broken_by_its_own_settings_shows_the_true_loss(software, setup, tmp_path):
    with software.serve(tmp_path, setup) as site:
        assert not site.is_sound
        assert list(mistakes(site, botstance.run_audit(site.url))) == []
