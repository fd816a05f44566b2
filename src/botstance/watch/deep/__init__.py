"""Deep rounds, which also watch a site's pages and what its server answers crawlers."""
