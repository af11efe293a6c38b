<rss version="2.0" xmlns:media="http://search.yahoo.com/mrss/"><channel><title>Harbour Post</title><link>https://news.example/</link>
<item><title>Tide tables</title><description>High at six.</description><media:content url="/t.jpg"><media:description>A file photo, of the tide.</media:description></media:content></item>
<item><description>[gallery ids="1"] No title here</description></item>
<item><title>Quay shut</title><link>/quay</link></item>
</channel></rss>
