from bot.rotation import actions as do


async def test_an_archived_connections_row_says_so_and_may_be_deleted(team):
    desk = team.desk
    await desk.do(do.Archive(team.acme))
    await desk.do(do.Accept(desk.proposals()[-1].id))
    await team.type("Acme", {"Date expiration": "2027-02-10"})
    assert team.table.row("Acme")["Relève follow-up"].startswith("Archived")
    team.table.records.clear()
    await team.poll()
    await team.poll()
    assert team.table.rows == [] and team.alerts() == []
    await desk.do(do.Unarchive(team.acme))
    await team.poll()
    assert [row["Partenaire"] for row in team.table.rows] == ["Acme"]
