"""WordPress's form: a must-use plugin with a `robots_txt` filter."""

import re

from botstance.edit.frameworks.common import CLOSING, MARK, Form, Served
from botstance.stance.authorship import framework_of

_PATH = "wp-content/mu-plugins/botstance-robots.php"
# Python and PHP read this alike, so that the proof is of what the plugin does.
_KEY = r"(?i)(?:^|[\r\n])[ \t]*(user-agent|allow|disallow)[ \t]*:"
_UNSAFE = re.compile(rb'[^ -~]|["$\\]')

_PLUGIN = """\
<?php
/**
 * Plugin Name: Crawler rules from botstance
 * Description: %s
 */

defined( 'ABSPATH' ) || exit;

// Hooked at the last moment and priority, to run after Yoast's filter and every other.
add_action( 'do_robotstxt', function () {
	// $public is not asked: a site that discourages search engines still means its refusals.
	add_filter( 'robots_txt', function ( $output ) {
		$lines = array(
%s		);
%s
	}, PHP_INT_MAX );
}, PHP_INT_MAX );
"""
_ADDING = rf"""		$output = rtrim( (string) $output, "\r\n" ) . "\n";
		// A last group with no rule would take in the groups below.
		preg_match_all( '/{_KEY}/', $output, $keys );
		if ( 'user-agent' === strtolower( (string) end( $keys[1] ) ) ) {{
			$output .= "{CLOSING.decode()}\n";
		}}
		return $output . "\n" . implode( "\n", $lines ) . "\n";"""
_REPLACING = r"""		return implode( "\n", $lines ) . "\n";"""
_STATIC_FILE = (
    "WordPress runs the plugin only while the site's root folder has no robots.txt. If it has "
    "one, edit that file instead."
)


def wordpress_form(served: Served) -> Form:
    if framework_of(served.base) == "wordpress" and served.added is not None:
        added = MARK + b"\n" + served.added
        if served.is_met_by(_closed(served.base.source.body) + b"\n" + added):
            code = _PLUGIN % ("Adds groups to robots.txt.", _items(added), _ADDING)
            return Form("wordpress", _PATH, code, True, [_STATIC_FILE])
    whole = MARK + b"\n" + served.whole
    served.prove(whole, "WordPress")
    why = served.why_whole("WordPress")
    fixed = (
        f"{why}, so the plugin holds the whole file. What WordPress and other plugins write later "
        "will not show, and every site of a network gets this file."
    )
    code = _PLUGIN % ("Replaces the text of robots.txt.", _items(whole), _REPLACING)
    return Form("wordpress", _PATH, code, False, [fixed, _STATIC_FILE])


def _closed(output: bytes) -> bytes:
    output = output.rstrip(b"\r\n") + b"\n"
    keys = re.findall(_KEY.encode(), output)
    return output + CLOSING + b"\n" if keys and keys[-1].lower() == b"user-agent" else output


def _items(text: bytes) -> str:
    """The lines as PHP strings of plain ASCII, byte for byte."""
    lines = (_UNSAFE.sub(lambda found: rb"\x%02X" % found[0][0], x) for x in text.splitlines())
    return "".join(f'\t\t\t"{line.decode()}",\n' for line in lines)
