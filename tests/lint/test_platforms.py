import pytest

from botstance.stance.authorship import authors
from botstance.stance.parsed import parse_file

CLOUDFLARE = """\
# BEGIN Cloudflare Managed content
User-Agent: *
Content-signal: search=yes,ai-train=no
Allow: /
# END Cloudflare Managed Content
"""
WORDPRESS = "User-agent: *\nDisallow: /wp-admin/\nAllow: /wp-admin/admin-ajax.php\n"
OWNERS = "User-agent: GPTBot\nDisallow: /\n"


def written(text):
    return [(each.platform, sorted(each.lines)) for each in authors(parse_file(text))]


@pytest.mark.parametrize(
    "text",
    [
        "",
        OWNERS,
        "User-agent: *\nDisallow: /we use Shopify\n",
        "# Squarespace was our last host\n" + OWNERS,
        "User-agent: Googlebot\nDisallow: /wp-admin/\nAllow: /wp-admin/admin-ajax.php\n",
        "User-agent: *\nAllow: /wp-admin/admin-ajax.php\n",
        "# BEGIN Cloudflare Managed content\n" + OWNERS,
    ],
)
def test_no_platform_without_its_marks(text):
    assert written(text) == []


def test_cloudflare_before_the_origin():
    assert written(CLOUDFLARE + WORDPRESS + OWNERS) == [
        ("Cloudflare", [1, 2, 3, 4, 5]),
        ("WordPress", [6, 7, 8]),
    ]


def test_squarespace_ends_with_its_wildcard_group():
    text = f"# Squarespace Robots Txt\n{OWNERS}User-agent: *\nDisallow: /config\n{OWNERS}"
    assert written(text) == [("Squarespace", [1, 2, 3, 4, 5])]


def test_shopify_without_the_owners_additions():
    text = (
        "# we use Shopify as our ecommerce platform\nUser-agent: *\nDisallow: /cart\n"
        "Disallow: /12345/orders\nDisallow: /lookbook\nUser-agent: Nutch\nDisallow: /\n"
        "User-agent: GPTBot\nDisallow: /cart\n"
    )
    assert written(text) == [("Shopify", [1, 2, 3, 4, 6, 7])]


def test_wix_without_the_owners_additions():
    text = (
        "User-agent: *\nAllow: /\nUser-agent: GPTBot\nUser-agent: PetalBot\nDisallow: /\n"
        "User-agent: Googlebot\nDisallow: /drafts\n"
        "# Auto generated, go to SEO Tools > Robots.txt Editor to change this"
    )
    assert written(text) == [("Wix", [1, 2, 4, 5, 8])]


def test_yoast_without_the_owners_additions():
    text = "# START YOAST BLOCK\nUser-agent: *\nDisallow:\nDisallow: /mine\n# END YOAST BLOCK\n"
    assert written(text + OWNERS) == [("WordPress", [1, 2, 3, 5])]
    assert "Yoast" in authors(parse_file(text))[0].where


def test_wordpress_in_a_folder_with_crlf():
    text = WORDPRESS.replace("/wp-", "/blog/wp-") + "Disallow: /mine\n"
    text += "Sitemap: https://example.com/wp-sitemap.xml\n"
    assert written(text.replace("\n", "\r\n")) == [("WordPress", [1, 2, 3, 5])]
